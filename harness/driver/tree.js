// Changes to a case's tree, as another program would make them.
import { lstatSync, mkdirSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, normalize, sep } from 'node:path'
import { Halt } from './running-case.js'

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
    symlinkSync(normalize(to.target ?? ''), path)
    lstatSync(path)
  } catch {
    throw new Halt({ skipped: 'needs links, which the scratch folder cannot hold: set TMPDIR to another' })
  }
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
