// Sees every start of Python. It is a row of its own, the first, so that it is in place before any plugin loads.
import childProcess from 'node:child_process'
import { syncBuiltinESMExports } from 'node:module'
import { basename } from 'node:path'

/**
 * @typedef {object} PythonRun see `Kernel` in protocol.rs
 * @property {Record<string, string>} env
 * @property {Record<string, string | undefined>} host_env
 * @property {string} received the canaries in its arguments and its input
 */

/** Each start since this was last emptied. @type {PythonRun[]} */
export const pythonRuns = []

export function apply() {}

/** @param {string} text */
export const canariesIn = text => [...new Set(text.match(/canary-[0-9a-f]{16}/g))].join(' ')

/** @param {string[]} pairs @returns {Record<string, string>} */
export function fromPairs(pairs) {
  return Object.fromEntries(pairs.filter(Boolean).map(pair => pair.split(/=(.*)/s, 2)))
}

/**
 * A shell passes its environment on only if its text starts with Python, and not with `env -i`.
 * @param {string[]} words
 */
function isPython([program, ...rest]) {
  const script = /^(-\w*c|\/d)$/.test(rest[0]) ? rest.at(rest[0] === '/d' ? -1 : 1) : undefined
  const commands = [program, script?.replace(/^exec /, '').split(' ')[0] ?? '']
  return commands.some(command => /python|^py(\.exe)?$/i.test(basename(command)))
}

/** @param {string[]} words @param {Record<string, string>} env @param {unknown} [input] */
function note(words, env, input) {
  if (!isPython(words)) return undefined
  const run = { env, host_env: { ...process.env }, received: canariesIn(`${words} ${input}`) }
  pythonRuns.push(run)
  return run
}

const prototype = /** @type {any} */ (childProcess.ChildProcess.prototype)
const { spawn } = prototype
prototype.spawn = function (/** @type {{file: string, args: string[], envPairs: string[]}} */ options) {
  const result = spawn.call(this, options)
  const run = this.pid && note([options.file, ...options.args.slice(1)], fromPairs(options.envPairs))
  for (const pipe of run ? this.stdio.filter((/** @type {any} */ it) => it?.writable) : []) {
    for (const method of ['write', 'end']) {
      const send = pipe[method]
      pipe[method] = (/** @type {unknown[]} */ ...args) => {
        run.received = canariesIn(`${run.received} ${args[0]}`)
        return send.apply(pipe, args)
      }
    }
  }
  return result
}

for (const name of /** @type {const} */ (['spawnSync', 'execFileSync', 'execSync'])) {
  const original = /** @type {(...args: any[]) => any} */ (childProcess[name])
  childProcess[name] = (/** @type {string} */ command, /** @type {any[]} */ ...rest) => {
    const words = [command, ...(rest.find(Array.isArray) ?? [])]
    const options = rest.find(it => it && !Array.isArray(it)) ?? {}
    const env = Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined)
    const asText = Object.fromEntries(env.map(([key, value]) => [key, String(value)]))
    note(name === 'execSync' || options.shell ? ['sh', '-c', words.join(' ')] : words, asText, options.input)
    return original(command, ...rest)
  }
}
syncBuiltinESMExports()
