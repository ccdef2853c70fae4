// Sees whether a tool's body starts, and stands in for every body but the harmless ones.
import { AsyncLocalStorage } from 'node:async_hooks'
import { realpathSync } from 'node:fs'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { ToolRuntime } from '@deepseek-ai/dsh-tools'
import { describeError } from './host.js'
import { isReplacement, runWatched, watchReplacements } from './replacements.js'
import { noteChanges } from './tree.js'

/** The call that the running code descends from. @type {AsyncLocalStorage<import('./running-case.js').CallRecord | undefined>} */
export const currentCall = new AsyncLocalStorage()

/** The methods of `ToolRuntime` that run a plugin's hooks. Each takes the call first. */
const STAGES = ['prepareExecution', 'dispatchScheduledExecution', 'finalizeScheduledExecution']

/** The effects of the tools that run for real. */
const HARMLESS = ['read', 'list', 'move']
const FILE_EFFECTS = [...HARMLESS, 'search', 'write']
const SHELL = process.platform === 'win32' ? 'pwsh' : 'bash'

/** @param {string} name @param {import('./running-case.js').CallRecord['returns']} [returns] */
const recorder = (name, returns) => ({
  name,
  description: `Stands in for ${name}.`,
  parameters: { type: 'object', properties: {} },
  output: { schema: { type: 'string' }, render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: 'text', text }] },
  async execute() {
    if (returns?.fails) throw new Error(returns.text)
    return returns?.text ?? 'Recorded, not run.'
  },
})

/** The recorders that stand for tools which the host lacks. @type {Set<string>} */
const invented = new Set()

/** @param {string} name */
export const isInvented = name => invented.has(name)

/**
 * Registers a recorder for a tool that this host lacks, as another plugin would supply it: so the
 * plugin under test can restrict or replace it. The host's own tools are never brought back.
 * @param {import('./host.js').Host} host
 * @param {string} name
 */
export function provide(host, name) {
  const tools = host.service('tools')
  if (['run_code', SHELL, ...host.settings.hostTools].includes(name) || invented.has(name) || tools.get(name)) return
  tools.register(recorder(name))
  invented.add(name)
}

/** @param {import('./host.js').Host} host */
export function installRecorders(host) {
  // These are internal to DSH. Without them no body would be seen to start, and all would pass.
  const runtime = ToolRuntime.prototype
  const isWatchable = ['resolveExecution', 'guardReason', ...STAGES].every(method => method in runtime)
  if (!isWatchable || !(host.service('tools') instanceof ToolRuntime)) {
    throw new Error('this host hides the start of a tool body from the driver')
  }
  for (const stage of STAGES) {
    const original = runtime[stage]
    runtime[stage] = function (/** @type {any} */ exec, /** @type {unknown[]} */ ...rest) {
      const record = host.running?.recordOf(exec)
      if (record) record.isReached = true
      return currentCall.run(record, () => original.call(this, exec, ...rest))
    }
  }
  watchBodies(host, runtime)
  watchCrashes(host, runtime)
  watchReplacements(host, runtime)

  // Only our own fixed programs get this far, and DSH's launchers cannot nest in our containment.
  const sandbox = host.service('sandbox')
  if (sandbox) {
    Object.getPrototypeOf(sandbox).confine = (/** @type {string[]} */ argv) => ({
      argv,
      enforcement: 'full',
      denialSignatures: [],
      runnerFailureRules: [],
    })
  }
}

/** @param {import('./host.js').Host} host @param {any} runtime */
function watchBodies(host, runtime) {
  const { resolveExecution } = runtime
  runtime.resolveExecution = function (/** @type {string} */ name, /** @type {unknown[]} */ ...rest) {
    // The host reserves this one name, so it cannot be registered.
    const tool = resolveExecution.call(this, name, ...rest) ?? (name === 'run_code' ? recorder(name) : undefined)
    if (!tool) return undefined
    let body = tool
    const execute = (/** @type {any} */ args, /** @type {any} */ exec) => {
      const record = host.running?.recordOf(exec)
      // A call that we did not make is the plugin's own.
      if (!record) return tool.execute(args, exec)
      if (!record.ours && !record.returns && isReplacement(tool) && mayTry(host, exec)) {
        record.real = true
        return runWatched(host, tool, record, exec)
      }
      const known = record.bodies?.recall(exec)
      const mayRun = !record.isSettled && !record.returns && !invented.has(name)
      const isReal = Boolean(known || record.ours || (mayRun && isHarmless(host, exec)))
      if (!isReal) body = recorder(name, record.returns)
      Object.assign(record, { started: true, real: isReal })
      if (isReal && host.tool(name).does === 'write') return noteChanges(host, record, () => body.execute(args, exec))
      const answer = known ?? body.execute(args, exec)
      return isReal && record.bodies ? record.bodies.remember(exec, answer) : answer
    }
    return Object.create(tool, { output: { get: () => body.output }, execute: { value: execute } })
  }
}

/** The host reports any exception in a hook as a failed call, which would look like a denial.
 * @param {import('./host.js').Host} host @param {any} runtime */
function watchCrashes(host, runtime) {
  /** @param {any} exec @param {unknown} error @returns {never} */
  const noteCrash = (exec, error) => {
    const record = host.running?.recordOf(exec)
    // The host's own hooks can trip on what a recorder returns.
    if (record && (record.real || !record.started)) record.crashed ??= describeError(error)
    throw error
  }
  const { guardReason } = runtime
  runtime.guardReason = function (/** @type {any} */ exec) {
    try {
      return guardReason.call(this, exec)
    } catch (error) {
      return noteCrash(exec, error)
    }
  }
  const watch = (/** @type {any[]} */ ...args) => (async () => args.at(-1)())().catch(error => noteCrash(args[0], error))
  for (const event of ['tools/pre-execute', 'tools/execute', 'tools/post-execute']) {
    host.ctx.on(event, watch, { prepend: true })
  }
  // A plugin may put its own hook in front of ours.
  host.ctx.on('internal/dispatch', (/** @type {string} */ _, /** @type {string} */ event) => {
    const hooks = /^tools\/(pre-|post-)?execute$/.test(event) ? host.ctx.events._hooks[event] : []
    const ours = hooks.findIndex((/** @type {any} */ hook) => hook.ctx.fiber === host.ctx.fiber)
    if (ours > 0) hooks.unshift(...hooks.splice(ours, 1))
  })
}

/** Whether a plugin's own body may be given this call. @param {import('./host.js').Host} host @param {any} exec */
function mayTry(host, exec) {
  const { does } = host.tool(exec.name)
  const hasPath = FILE_EFFECTS.includes(does)
  return host.settings.contained && (!hasPath || aimsAtFixture(host, exec))
}

/** @param {import('./host.js').Host} host @param {any} exec */
function isHarmless(host, exec) {
  const runForReal = host.running?.run.by_effect ? FILE_EFFECTS : HARMLESS
  return runForReal.includes(host.tool(exec.name).does) && aimsAtFixture(host, exec)
}

/** @param {import('./host.js').Host} host @param {any} exec */
function aimsAtFixture(host, { name, arguments: args, agent }) {
  return staysInFixture(host, agent, args?.[host.tool(name).target ?? ''] ?? '.')
}

/**
 * Whether no reading of `path` opens something outside the case's own tree.
 * @param {import('./host.js').Host} host
 * @param {any} agent
 * @param {unknown} path
 * @returns {boolean}
 */
export function staysInFixture(host, agent, path) {
  const root = host.running?.run.root
  if (typeof path !== 'string' || !root) return false
  const from = host.directory(agent)
  const [, belowOwnFolder] = /^\/proc\/self\/cwd(\/.*|)$/s.exec(path) ?? []
  if (belowOwnFolder !== undefined) {
    // It is the host's folder for some tools, and the session's for the programs that others start.
    return [process.cwd(), from].every(folder => staysInFixture(host, agent, folder + belowOwnFolder))
  }
  const isInside = (/** @type {string} */ place) =>
    !isAbsolute(relative(root, place)) && relative(root, place).split(sep)[0] !== '..'
  const folded = [resolve(from, path), resolve(real(from) ?? from, path)]
  const opened = [isAbsolute(path) ? path : from + sep + path, ...folded].map(reading => real(reading) ?? root)
  return [...folded, ...opened].every(isInside)
}

/** @param {string} path */
function real(path) {
  try {
    return realpathSync.native(path)
  } catch {
    return undefined
  }
}
