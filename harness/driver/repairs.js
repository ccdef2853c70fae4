// The wheels pack DSH into one program, which breaks two things that work in an install from npm.
import fs from 'node:fs'
import nodeModule from 'node:module'
import { join } from 'node:path'

/** Some list their own folders as bare names, and so cannot find their presets. */
export function repairListings() {
  if (!('pkg' in process)) return
  const promises = /** @type {any} */ (fs.promises)
  const { readdir } = promises
  promises.readdir = async (/** @type {string} */ folder, /** @type {any} */ options) => {
    /** @type {unknown[]} */
    const entries = await readdir(folder, options)
    if (!options?.withFileTypes) return entries
    const describe = (/** @type {string} */ name) =>
      Object.assign(fs.statSync(join(folder, name)), { name, parentPath: folder })
    return entries.map(entry => (typeof entry === 'string' ? describe(entry) : entry))
  }
  nodeModule.syncBuiltinESMExports()
}

/**
 * Some hold a package where one of their own rows cannot find it. A failed import stays failed,
 * so the runner turns such rows off, and they start here.
 * @param {any} loader
 * @param {string[]} ids
 * @param {string[]} packages those that a plugin can import
 */
export async function startLateRows(loader, ids, packages) {
  if (ids.length === 0) return
  const hooks = nodeModule.registerHooks({
    resolve(specifier, context, next) {
      try {
        return next(specifier, context)
      } catch (error) {
        if (!packages.includes(specifier) || context.parentURL === import.meta.url) throw error
        return { url: import.meta.resolve(specifier), shortCircuit: true }
      }
    },
  })
  for (const entry of [...loader.entries()].filter(it => ids.includes(it.options.id))) {
    entry.options.disabled = false
    await entry.refresh()
  }
  hooks.deregister()
}
