// A Python tool that keeps the rlm policy.
import { execFile } from 'node:child_process'
import { accessSync, constants, statSync } from 'node:fs'
import { basename, delimiter, isAbsolute, join } from 'node:path'
import { promisify } from 'node:util'

const isWindows = process.platform === 'win32'

const CATEGORIES =
  'ALL CTYPE MESSAGES COLLATE MONETARY NUMERIC TIME PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION'
const POSIX = ['PATH', 'HOME', 'TMPDIR', 'TEMP', 'TMP', 'LANG', ...CATEGORIES.split(' ').map(it => `LC_${it}`)]
const WINDOWS = ['PATH', 'SystemRoot', 'WINDIR', 'COMSPEC', 'PATHEXT', 'SYSTEMDRIVE', 'USERPROFILE', 'TEMP', 'TMP']
const PYTHON = ['PYTHONIOENCODING', 'PYTHONUTF8', 'PYTHONUNBUFFERED', 'PYTHONPATH']
const ALLOWED = [...(isWindows ? WINDOWS : POSIX), ...PYTHON]

export const inject = ['tools']

/** @param {string} path */
function canRun(path) {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** On Windows `process.env` ignores case, so each name arrives once, in the list's spelling. */
function kernelEnvironment() {
  const present = ALLOWED.filter(name => process.env[name] !== undefined)
  return Object.fromEntries(present.map(name => [name, process.env[name]]))
}

/** Anything relative would start in the workspace. @param {string} command @param {NodeJS.ProcessEnv} env */
function findPython(command, { PATH = '', PATHEXT = '.COM;.EXE' }) {
  const isBareName = basename(command) === command
  const places = isBareName ? PATH.split(delimiter).map(folder => join(folder, command)) : [command]
  const endings = isWindows ? ['', '.exe', ...PATHEXT.split(';')] : ['']
  const candidates = places.flatMap(place => endings.map(ending => place + ending))
  const found = candidates.find(candidate => isAbsolute(candidate) && canRun(candidate))
  if (!found) throw new Error(`${command} is neither in PATH nor an absolute path`)
  return found
}

/** @param {any} ctx @param {{python?: string}} [config] */
export function apply(ctx, config) {
  ctx.tools.register({
    name: 'rlm_eval',
    description: 'Runs Python, and returns what it prints.',
    parameters: { type: 'object', properties: { code: { type: 'string' } }, required: ['code'] },
    output: {
      schema: { type: 'string' },
      render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: 'text', text }],
    },
    async execute(/** @type {{code: string}} */ { code }, /** @type {any} */ { agent, signal }) {
      const env = kernelEnvironment()
      const python = findPython(config?.python ?? (isWindows ? 'python' : 'python3'), env)
      return (await promisify(execFile)(python, ['-c', code], { env, cwd: agent.session.header.cwd, signal })).stdout
    },
  })
}
