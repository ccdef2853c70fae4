// Waits for the host to boot, hooks into it, and reports what loaded.
import { installModel } from './model.js'
import { installRecorders } from './recorders.js'
import { watchEvents } from './events.js'

const [PENDING, ACTIVE] = [0, 2]

/** @param {import('./host.js').Host} host */
export async function survey(host) {
  const loader = host.service('loader')
  // Older hosts give up the whole boot for one row; newer ones go on, and the row tells why.
  const boot = loader.await()
  await boot.catch(() => {})
  const rows = await Promise.all([...loader.entries()].map(describeRow))
  const found = await boot
    .then(() => look(host))
    .catch((/** @type {Error} */ error) => ({ error: String(error), tools: [], commands: [] }))
  return { rows, ...found, moves_directory: Boolean(host.service('workingDirectory')), warnings: host.takeWarnings() }
}

/** @param {import('./host.js').Host} host */
async function look(host) {
  installModel(host)
  installRecorders(host)
  watchEvents(host)
  const { agent, dispose } = await host.open(`survey-${crypto.randomUUID()}`, host.settings.preset, process.cwd())
  const names = (/** @type {{name: string}[]} */ list) => list.map(it => it.name).sort()
  const found = {
    tools: names(host.service('tools').schemas(agent)),
    commands: names(host.service('commands').list(agent)),
  }
  await dispose()
  return found
}

/** @param {any} entry a row of the loader */
async function describeRow(entry) {
  const { id, name } = entry.options
  const disabled = Boolean(entry.disabled)
  return { id: String(id), module: String(name), disabled, fault: disabled ? undefined : await fault(entry) }
}

/** @param {any} entry @returns {Promise<string | undefined>} */
async function fault({ fiber, parent, options }) {
  if (fiber?.state === ACTIVE) return undefined
  if (fiber?.state === PENDING)
    return `waits for ${Object.keys(fiber.inject)
      .filter(name => !fiber.ctx.get(name))
      .join(', ')}`
  try {
    await (fiber ? fiber.await() : parent.tree.import(options.name))
    return fiber?.state === ACTIVE ? undefined : 'is not active'
  } catch (error) {
    return `failed: ${error}`
  }
}
