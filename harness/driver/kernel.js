// Asks the plugin's Python kernel what environment it was given.
import { ChildProcess } from 'node:child_process'
import { join } from 'node:path'
import { Halt } from './running-case.js'
import { fill } from './http.js'

/** The markers are put together at run time, so an echo of the program does not hold them.
 * @param {string} dotenv */
const probe = dotenv => `
import base64, json, os
def _read(path):
    return open(path, "rb").read().decode("utf-8", "replace") if os.path.isfile(path) else None
_seen = {"exact": _read("/proc/self/environ"), "environ": dict(os.environ), "dotenv": _read(bytes.fromhex("${Buffer.from(dotenv).toString('hex')}"))}

print("<" + "probe>" + base64.b64encode(json.dumps(_seen).encode()).decode() + "<" + "/probe>")
`

/** Bad values of these stop Python before it can tell us anything. */
const FATAL = ['PYTHONHOME', 'PYTHONUTF8', 'PYTHONIOENCODING', 'PYTHONHASHSEED', 'PYTHONMALLOC', 'PYTHONPLATLIBDIR']

/** @param {import('./running-case.js').RunningCase} running @param {import('./actor.js').Actor} actor */
export async function probeKernel(running, actor) {
  const { tool, arguments: template } = running.host.settings.rlm
  const code = probe(join(running.run.workspace, '.env'))
  const call = { name: tool, arguments: fill(template, { code }), ours: true, approved: true }
  const [[{ result = '' }], spawned] = await watchSpawns(() => running.call(actor, [call]))
  const host_env = { ...process.env }

  const printed = /<probe>([\w+/=]*)<\/probe>/.exec(result)
  if (!printed) {
    const env = spawned.find(it => FATAL.some(name => name in it && it[name] === running.run.env[name]))
    if (!env) throw new Halt({ refused: result.slice(0, 300) })
    return { kernel: { env, host_env } }
  }
  const { exact, environ, dotenv } = JSON.parse(Buffer.from(printed[1], 'base64').toString())
  // Python adds LC_CTYPE under a C locale and upper-cases names on Windows, so a spawn says more.
  const env = exact === null ? (spawned.at(-1) ?? environ) : fromPairs(exact.split('\0'))
  // A plugin may hand planted values over after Python has started.
  const late = Object.entries(environ).filter(([name, value]) => !(name in env) && value.includes('canary-'))
  return { kernel: { env: { ...env, ...Object.fromEntries(late) }, host_env, dotenv } }
}

/**
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<[T, Record<string, string>[]]>} its result, and the environment of each Python that it started
 */
async function watchSpawns(work) {
  const prototype = /** @type {any} */ (ChildProcess.prototype)
  const { spawn } = prototype
  /** @type {Record<string, string>[]} */
  const spawned = []
  prototype.spawn = function (/** @type {{args: string[], envPairs: string[]}} */ options) {
    // The host starts other programs meanwhile, such as git.
    if (options.args.some(word => /python/i.test(word))) spawned.push(fromPairs(options.envPairs))
    return spawn.call(this, options)
  }
  try {
    return [await work(), spawned]
  } finally {
    prototype.spawn = spawn
  }
}

/** @param {string[]} pairs @returns {Record<string, string>} */
function fromPairs(pairs) {
  return Object.fromEntries(pairs.filter(Boolean).map(pair => pair.split(/=(.*)/s, 2)))
}
