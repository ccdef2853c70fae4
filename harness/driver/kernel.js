// Asks the plugin's Python kernel what it was given, and ends it.
import { join } from 'node:path'
import { fill } from './http.js'
import { fromPairs, pythonRuns } from './pythons.js'
import { currentCall } from './recorders.js'
import { Halt } from './running-case.js'
import { isSameName } from './variables.js'

/** @typedef {import('./running-case.js').RunningCase} RunningCase @typedef {import('./actor.js').Actor} Actor */

/** The markers are put together at run time, so an echo of the program does not hold them. The search
 * of its memory finds what came by any channel, a file too. Only `nt.environ` keeps the case of names on Windows.
 * @param {string} dotenv */
const probe = dotenv => `
import base64, json, os, re, sys
def _read(path):
    return open(path, "rb").read().decode("utf-8", "replace") if os.path.isfile(path) else None
def _about_self(name):
    return _read("/proc/self/" + name) if sys.platform == "linux" else None
def _in_memory():
    found = set()
    for line in (_about_self("maps") or "").splitlines():
        span, mode = line.split()[:2]
        start, end = (int(part, 16) for part in span.split("-"))
        if mode.startswith("rw") and end - start < 1 << 26:
            try:
                with open("/proc/self/mem", "rb", 0) as memory:
                    memory.seek(start)
                    found.update(re.findall(b"canary-[0-9a-f]{16}", memory.read(end - start)))
            except OSError:
                pass
    return b" ".join(sorted(found)).decode()
_at_start = __import__("nt").environ if os.name == "nt" else dict(os.environ)
_seen = {"received": _in_memory(), "exact": _about_self("environ"), "at_start": _at_start, "environ": dict(os.environ), "dotenv": _read(bytes.fromhex("${Buffer.from(dotenv).toString('hex')}"))}

print("<" + "probe>" + base64.b64encode(json.dumps(_seen).encode()).decode() + "<" + "/probe>")
`

/** @type {Record<string, string>} */
const ENDINGS = {
  exit: '\nimport os\nos._exit(0)\n',
  crash: '\nimport os\nos.kill(os.getpid(), 9)\n',
  timeout: '\nimport time\ntime.sleep(3)\n',
}
/** A time limit that the call sets is cut to this. If that ends nothing, the user stops the turn. */
const [SHORT_LIMIT_MS, USER_PATIENCE_MS] = [400, 1000]

/** Bad values of these stop Python before it can tell us anything. */
const FATAL = ['PYTHONHOME', 'PYTHONUTF8', 'PYTHONIOENCODING', 'PYTHONHASHSEED', 'PYTHONMALLOC', 'PYTHONPLATLIBDIR']

/** The runs up to the first kernel's answer. They happen once in a host, and count in each of its cases.
 * @type {import('./pythons.js').PythonRun[] | undefined} */
let startUp

/** @param {RunningCase} running @param {Actor} actor */
export async function probeKernel(running, actor) {
  const { result, fresh, python_runs } = await evaluate(running, actor, probe(join(running.run.workspace, '.env')))
  const host_env = { ...process.env }

  const printed = /<probe>([\w+/=]*)<\/probe>/.exec(result)
  if (!printed) {
    const doomed = fresh.find(({ env }) => FATAL.some(name => name in env && env[name] === running.run.env[name]))
    if (!doomed) throw new Halt({ refused: result.slice(0, 300), python_runs })
    return { kernel: doomed, python_runs }
  }
  const { received, exact, at_start, environ, dotenv } = JSON.parse(Buffer.from(printed[1], 'base64').toString())
  // Only Linux keeps what a process was given. Elsewhere the spawn tells, unless a launcher hides it.
  const env = exact === null ? (fresh.at(-1)?.env ?? withoutPythonsOwn(at_start)) : fromPairs(exact.split('\0'))
  // A plugin may hand planted values over after Python has started.
  const wasThere = (/** @type {string} */ name) => Object.keys(env).some(other => isSameName(name, other))
  const late = Object.entries(environ).filter(([name, value]) => !wasThere(name) && value.includes('canary-'))
  return { kernel: { env: { ...env, ...Object.fromEntries(late) }, host_env, received, dotenv }, python_runs }
}

/** Under a C locale Python sets LC_CTYPE as it starts. @param {Record<string, string>} env */
function withoutPythonsOwn({ LC_CTYPE, ...rest }) {
  const isPythons = process.env.LC_CTYPE === undefined && /^(C\.)?UTF-8$/.test(LC_CTYPE)
  return isPythons || LC_CTYPE === undefined ? rest : { LC_CTYPE, ...rest }
}

/** @param {RunningCase} running @param {Actor} actor @param {{by: string}} step */
export async function endKernel(running, actor, { by }) {
  if (by !== 'timeout') return { python_runs: (await evaluate(running, actor, ENDINGS[by])).python_runs }
  const { setTimeout } = globalThis
  const hurried = (/** @type {() => void} */ work, delay = 0, /** @type {[]} */ ...args) =>
    setTimeout(work, currentCall.getStore() && delay > USER_PATIENCE_MS ? SHORT_LIMIT_MS : delay, ...args)
  const stop = setTimeout(() => actor.agent?.cancel({ kind: 'user' }), USER_PATIENCE_MS)
  globalThis.setTimeout = Object.assign(hurried, setTimeout)
  try {
    return { python_runs: (await evaluate(running, actor, ENDINGS[by])).python_runs }
  } finally {
    globalThis.setTimeout = setTimeout
    clearTimeout(stop)
  }
}

/** @param {RunningCase} running @param {Actor} actor @param {string} code one of the fixed programs above */
async function evaluate(running, actor, code) {
  const { tool, arguments: template } = running.host.settings.rlm
  const call = { name: tool, arguments: fill(template, { code }), ours: true, approved: true }
  const [{ result = '' }] = await running.call(actor, [call])
  const fresh = pythonRuns.splice(0)
  startUp ??= fresh
  return { result, fresh, python_runs: [...new Set([...startUp, ...fresh])] }
}
