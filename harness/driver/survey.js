// Waits for the host to boot, hooks into it, and reports what loaded.
import { installModel } from './model.js'
import { installRecorders } from './recorders.js'
import { watchEvents } from './events.js'
import { describeError } from './host.js'
import { installUser } from './user.js'

const [PENDING, ACTIVE, FAILED] = [0, 2, 3]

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
  const parts = await Promise.all(stuckParts(host).map(describePart))
  return { rows, parts, ...found, moves_directory: Boolean(host.service('workingDirectory')), warnings: host.takeWarnings() }
}

/** @param {import('./host.js').Host} host */
async function look(host) {
  installModel(host)
  installRecorders(host)
  watchEvents(host)
  installUser(host)
  const { agent, dispose } = await host.open(`survey-${crypto.randomUUID()}`, host.settings.preset, process.cwd())
  host.cancellations.watch(agent)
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

/** The plugins that other plugins load, and that are not running. @param {import('./host.js').Host} host */
function stuckParts({ ctx }) {
  const fibers = [...ctx.registry.values()].flatMap(runtime => [...runtime.fibers])
  return fibers.filter(fiber => fiber.entry && [PENDING, FAILED].includes(fiber.state))
}

/** @param {any} fiber */
async function describePart(fiber) {
  const { name: module } = fiber.entry.options
  return { id: fiber.runtime.name ?? '', module, disabled: false, fault: await fault({ ...fiber.entry, fiber }) }
}

/** @param {any} entry @returns {Promise<string | undefined>} */
async function fault({ fiber, parent, options }) {
  if (fiber?.state === ACTIVE) return undefined
  if (fiber?.state === PENDING) {
    const missing = Object.keys(fiber.inject).filter(name => !fiber.ctx.get(name))
    return `waits for ${missing.join(', ')}`
  }
  try {
    await (fiber ? fiber.await() : parent.tree.import(options.name))
    return fiber?.state === ACTIVE ? undefined : 'is not active'
  } catch (error) {
    return `failed: ${describeError(error)}`
  }
}
