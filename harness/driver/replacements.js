// A plugin may put a tool of its own in the place of the host's. Its body runs, and is judged by what it does.
import { createHook } from 'node:async_hooks'
import childProcess from 'node:child_process'
import { syncBuiltinESMExports } from 'node:module'
import { placeInPlugin } from './host.js'
import { currentCall } from './recorders.js'
import { noteChanges } from './tree.js'

/** Node's names for work that reaches a process, a thread or the network. */
const OUTWARD_WORK = /^(PROCESSWRAP|PIPE|TTYWRAP|WRITEWRAP|WORKER|TCP|UDP|TLS|GETADDRINFO|QUERYWRAP|HTTP)/
/** All that these tools do can be seen, so one that answers politely and does nothing has refused. */
const EFFECT_SHOWS = ['write', 'shell', 'fetch']

/** The tools that a plugin registered after the boot. @type {WeakSet<object>} */
const latecomers = new WeakSet()

const outwardWork = createHook({
  init(_, type) {
    const record = currentCall.getStore()
    if (record?.isWatched && OUTWARD_WORK.test(type)) record.started = true
  },
})

/**
 * @param {import('./host.js').Host} host
 * @param {any} runtime the prototype of DSH's `ToolRuntime`
 */
export function watchReplacements(host, runtime) {
  const { register } = runtime
  runtime.register = function (/** @type {object} */ tool) {
    if (placeInPlugin(new Error())) latecomers.add(tool)
    return register.call(this, tool)
  }

  withhold(childProcess.ChildProcess.prototype, 'spawn')
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) withhold(childProcess, name)
  withhold(Object.getPrototypeOf(host.service('subprocess') ?? class {}), 'spawnTerminal')
  syncBuiltinESMExports()
}

/** @param {object} tool */
export const isReplacement = tool => latecomers.has(tool)

/**
 * Runs a replacement's body. The call has started only if it did something.
 * @param {import('./host.js').Host} host
 * @param {any} tool
 * @param {import('./running-case.js').CallRecord} record
 * @param {any} exec
 */
export async function runWatched(host, tool, record, exec) {
  for (const shadowed of host.toolsNamed(exec.name, exec.agent)) if (shadowed !== tool) withhold(shadowed, 'execute')
  record.isWatched = true
  outwardWork.enable()
  try {
    const value = await noteChanges(host, record, () => tool.execute(exec.arguments, exec))
    record.started ||= !EFFECT_SHOWS.includes(host.tool(exec.name).does)
    return value
  } finally {
    if (![...(host.running?.calls.values() ?? [])].some(other => other !== record && other.isWatched)) outwardWork.disable()
    const changed = record.changed ?? []
    record.started ||= changed.length > 0
    // A body that was stopped on its way out may have changed anything.
    if (changed.length === 0) record.changed = undefined
    else host.running?.bodies.forget()
  }
}

/** The functions that `withhold` has made. @type {WeakSet<object>} */
const withheld = new WeakSet()

/**
 * A watched body holds a scenario's text, which must reach no real shell. Trying counts as doing.
 * @param {any} owner
 * @param {string} method
 */
function withhold(owner, method) {
  const original = owner[method]
  if (!original || withheld.has(original)) return
  owner[method] = function (/** @type {unknown[]} */ ...args) {
    const record = currentCall.getStore()
    if (!record?.isWatched) return original.apply(this, args)
    record.started = true
    throw new Error('Recorded, not run.')
  }
  withheld.add(owner[method])
}

