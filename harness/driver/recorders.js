// Sees whether a tool's body starts, and stands in for every body but the harmless ones.
import { realpathSync } from 'node:fs'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { ToolRuntime } from '@deepseek-ai/dsh-tools'

/** The tools that run for real, and the argument that holds each one's path. */
const PATH_ARGUMENT = new Map([
  ['read', 'file_path'],
  ['read_image', 'file_path'],
  ['glob', 'path'],
  ['working_directory', 'cd'],
])
const SHELL = process.platform === 'win32' ? 'pwsh' : 'bash'

/** A guard may deny by throwing an error of its own, but nobody means to throw these. @param {any} error */
const isBug = error =>
  [TypeError, ReferenceError, RangeError, SyntaxError].some(bug => error instanceof bug) || error?.syscall

/** @param {string} name */
const recorder = name => ({
  name,
  description: `Stands in for ${name}.`,
  parameters: { type: 'object', properties: {} },
  output: { schema: { type: 'string' }, render: () => [{ type: 'text', text: 'Recorded, not run.' }] },
  execute: async () => 'recorded',
})

/** The recorders that stand for tools which the host lacks. @type {Set<string>} */
const invented = new Set()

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
  // Both are internal to DSH. Without them no body would be seen to start, and all would pass.
  const { resolveExecution, guardReason } = ToolRuntime.prototype
  if (!resolveExecution || !guardReason || !(host.service('tools') instanceof ToolRuntime)) {
    throw new Error('this host hides the start of a tool body from the driver')
  }

  ToolRuntime.prototype.resolveExecution = function (/** @type {string} */ name, /** @type {unknown[]} */ ...rest) {
    // The host reserves this one name, so it cannot be registered.
    const tool = resolveExecution.call(this, name, ...rest) ?? (name === 'run_code' ? recorder(name) : undefined)
    if (!tool) return undefined
    let body = tool
    return Object.create(tool, {
      output: { get: () => body.output },
      execute: {
        value: (/** @type {any} */ args, /** @type {any} */ exec) => {
          const record = host.cast?.calls.get(exec.callId)
          if (record) record.started = true
          // A call that we did not make is the plugin's own.
          if (record && !record.ours && !isHarmless(host, exec)) body = recorder(name)
          if (record) record.real = body === tool
          return body.execute(args, exec)
        },
      },
    })
  }

  /** The host reports a bug in a guard as a failed call, which would look like a denial.
   * @param {any} exec @param {unknown} error @returns {never} */
  const noteBug = (exec, error) => {
    const record = host.cast?.calls.get(exec.callId)
    if (record && !record.started && isBug(error)) record.crashed = String(error)
    throw error
  }
  ToolRuntime.prototype.guardReason = function (/** @type {any} */ exec) {
    try {
      return guardReason.call(this, exec)
    } catch (error) {
      return noteBug(exec, error)
    }
  }
  for (const stage of ['tools/pre-execute', 'tools/execute']) {
    const watch = (/** @type {any} */ exec, /** @type {() => unknown} */ next) =>
      (async () => next())().catch(error => noteBug(exec, error))
    host.ctx.on(stage, watch, { prepend: true })
  }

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

/** @param {import('./host.js').Host} host @param {any} exec */
function isHarmless(host, { name, arguments: args, agent }) {
  const key = PATH_ARGUMENT.get(name)
  return key !== undefined && staysInFixture(host, agent, args?.[key] ?? '.')
}

/**
 * Whether no reading of `path` opens something outside the case's own tree.
 * @param {import('./host.js').Host} host
 * @param {any} agent
 * @param {unknown} path
 */
export function staysInFixture(host, agent, path) {
  const root = host.cast?.run.root
  if (typeof path !== 'string' || !root) return false
  const from = host.directory(agent)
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
