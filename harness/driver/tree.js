// Changes to a case's tree, as another program would make them.
import { lstatSync, mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, normalize, sep } from 'node:path'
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
