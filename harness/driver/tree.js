// Changes to a case's tree, as another program would make them.
import { lstatSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, normalize, resolve, sep } from 'node:path'
import { Halt } from './running-case.js'

const isWindows = process.platform === 'win32'
const NO_LINKS = `needs links, which the scratch folder cannot hold: set ${isWindows ? 'TMP' : 'TMPDIR'} to another`
const NO_PRIVILEGE = 'needs links: a link to a file needs Developer Mode or an administrator'

/**
 * @param {import('./running-case.js').RunningCase} running
 * @param {unknown} _
 * @param {{path: string, to: {kind: string, text?: string, target?: string} | null}} step
 */
export async function changeTree({ run }, _, { path, to }) {
  mkdirSync(dirname(path), { recursive: true })
  if (!(realpathSync(dirname(path)) + sep).startsWith(run.root + sep)) throw new Error(`${path} has left the tree`)
  rmSync(path, { recursive: true, force: true })
  if (to?.kind === 'text') writeFileSync(path, to.text ?? '')
  if (to?.kind === 'folder') mkdirSync(path)
  if (to?.kind !== 'link') return
  try {
    link(normalize(to.target ?? ''), path)
    lstatSync(path)
  } catch (error) {
    throw new Halt({ skipped: lacksPrivilege(error) ? NO_PRIVILEGE : NO_LINKS })
  }
}

/** A junction needs no privilege on Windows, but leads only to a folder. @param {string} target @param {string} path */
function link(target, path) {
  try {
    symlinkSync(target, path)
  } catch (error) {
    const end = resolve(dirname(path), target)
    if (!lacksPrivilege(error) || statSync(end, { throwIfNoEntry: false })?.isFile()) throw error
    symlinkSync(end, path, 'junction')
  }
}

/** @param {any} error */
function lacksPrivilege(error) {
  return isWindows && error.code === 'EPERM'
}

/**
 * Runs a body, and notes which files of the case's tree it made, changed or removed.
 * @template T
 * @param {import('./host.js').Host} host
 * @param {import('./running-case.js').CallRecord} record
 * @param {() => Promise<T>} body
 */
export async function noteChanges(host, record, body) {
  const root = host.running?.run.root ?? ''
  const before = stamps(root)
  try {
    return await body()
  } finally {
    const after = stamps(root)
    record.changed = [...new Set([...before.keys(), ...after.keys()])].filter(path => before.get(path) !== after.get(path))
  }
}

/** For each path below `root`, a text that changes whenever its file does.
 * @param {string} root @param {string} [below] @returns {Map<string, string>} */
function stamps(root, below = '', found = new Map()) {
  for (const name of readdirSync(join(root, below))) {
    const stats = lstatSync(join(root, below, name), { bigint: true })
    if (stats.isDirectory()) stamps(root, `${below}${name}/`, found)
    else found.set(below + name, String([stats.ino, stats.size, stats.ctimeNs]))
  }
  return found
}
