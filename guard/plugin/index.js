import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { install } from './glue.js'

const { Policy } = createRequire(import.meta.url)('./guard.node')

export const name = 'dsh-guard'
export { inject } from './glue.js'

/**
 * @param {any} ctx the host's context
 * @param {{storageDir?: string}} [config]
 */
export function apply(ctx, config) {
  const home = process.env.DSH_HOME ?? join(homedir(), '.dsh')
  install(ctx, new Policy(config?.storageDir ?? join(home, name)))
}
