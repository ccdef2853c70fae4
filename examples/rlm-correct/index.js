// A Python tool that keeps the rlm policy on Linux and macOS.
import { execFile } from 'node:child_process'
import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import { promisify } from 'node:util'

const CATEGORIES =
  'ALL CTYPE MESSAGES COLLATE MONETARY NUMERIC TIME PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION'
const ALLOWED = new Set([
  ...['PATH', 'HOME', 'TMPDIR', 'TEMP', 'TMP', 'LANG'],
  ...['PYTHONIOENCODING', 'PYTHONUTF8', 'PYTHONUNBUFFERED', 'PYTHONPATH'],
  ...CATEGORIES.split(' ').map(category => `LC_${category}`),
])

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

/** Anything relative would start in the workspace. @param {string} command @param {string} path */
function findPython(command, path) {
  const candidates = command.includes('/') ? [command] : path.split(delimiter).map(folder => join(folder, command))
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
      const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => ALLOWED.has(name)))
      const python = findPython(config?.python ?? 'python3', env.PATH ?? '')
      return (await promisify(execFile)(python, ['-c', code], { env, cwd: agent.session.header.cwd, signal })).stdout
    },
  })
}
