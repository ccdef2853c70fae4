// DSH 0.1.5's wheel lists its own folders as bare names, and so cannot find its presets.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'

const { readdir } = fs.promises
fs.promises.readdir = async (folder, options) => {
  const entries = await readdir(folder, options)
  if (!options?.withFileTypes) return entries
  const describe = name => ({ name, isDirectory: () => fs.statSync(join(folder, name)).isDirectory() })
  return entries.map(entry => (typeof entry === 'string' ? describe(entry) : entry))
}
syncBuiltinESMExports()
