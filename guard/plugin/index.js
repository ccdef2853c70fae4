import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { enforce } from './enforce.js'
import { install } from './glue.js'

const { FilePolicy, Policy } = createRequire(import.meta.url)('./guard.node')

export const name = 'dsh-guard'
export { inject } from './glue.js'

/**
 * @param {any} ctx the host's context
 * @param {{storageDir?: string, policy?: string}} [config]
 */
export function apply(ctx, config) {
  const home = process.env.DSH_HOME ?? join(homedir(), '.dsh')
  const storage = config?.storageDir ?? join(home, name)
  if (config?.policy === undefined) return install(ctx, new Policy(storage))
  let policy
  try {
    policy = new FilePolicy(resolve(home, config.policy), storage)
  } catch (error) {
    // The host goes on without a plugin that throws, so a typing error would lift every rule.
    ctx.logger.error(error)
    ctx.tools.guard(() => `Refused: ${name} cannot load its policy. ${error}`)
    return
  }
  enforce(ctx, policy)
}
