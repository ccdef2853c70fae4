// Waits for the host to boot, hooks into it, and reports what loaded.
import { setTimeout } from 'node:timers/promises'
import { runInNewContext } from 'node:vm'
import { askFacts } from './facts.js'
import { installModel } from './model.js'
import { installRecorders } from './recorders.js'
import { watchEvents } from './events.js'
import { describeError, placeInPlugin } from './host.js'
import { installUser } from './user.js'

const [PENDING, ACTIVE, FAILED] = [0, 2, 3]
const LAST_WORDS_MS = 10_000

/** @param {import('./host.js').Host} host */
export async function survey(host) {
  const loader = host.service('loader')
  // Older hosts give up the whole boot for one row; newer ones go on, and the row tells why.
  const boot = loader.await()
  await boot.catch(() => {})
  const rows = await Promise.all([...loader.entries()].map(describeRow))
  const found = await boot
    .then(() => look(host, rows))
    .catch((/** @type {Error} */ error) => ({ error: describeFailure(error), tools: [], commands: [] }))
  // Older hosts unload the driver too when a row fails, and say why only as they exit.
  if (found.error?.includes('inactive context')) await setTimeout(LAST_WORDS_MS)
  const parts = await Promise.all(stuckParts(host).map(describePart))
  return { rows, parts, ...found, moves_directory: Boolean(host.service('workingDirectory')), warnings: host.takeWarnings() }
}

/** @param {import('./host.js').Host} host @param {{id: string, module: string, fault?: string}[]} rows */
async function look(host, rows) {
  installModel(host)
  installRecorders(host)
  watchEvents(host)
  installUser(host)
  const facts = host.settings.facts ? undefined : await learnFacts(host, rows)
  const { agent, dispose } = await host.open(`survey-${crypto.randomUUID()}`, host.settings.preset, process.cwd())
  host.cancellations.watch(agent)
  const names = (/** @type {{name: string}[]} */ list) => list.map(it => it.name).sort()
  const found = {
    facts,
    tools: names(host.service('tools').schemas(agent)),
    commands: names(host.service('commands').list(agent)),
  }
  await dispose()
  return found
}

/** @param {import('./host.js').Host} host @param {{id: string, module: string, fault?: string}[]} rows */
async function learnFacts(host, rows) {
  // Until it is known, the name `code` stands for itself.
  host.settings.codePreset = 'code'
  const facts = await askFacts(host, rows)
  Object.assign(host.settings, facts)
  // A plugin may bring the preset that the user asked for.
  if (![...facts.presets, 'code'].includes(host.settings.preset)) host.settings.preset = 'standard'
  return facts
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
    return `failed: ${describeFailure(error)}`
  }
}

/** The loader wraps what a plugin throws. @param {unknown} error @returns {string} */
function describeFailure(error) {
  if (placeInPlugin(error)) return describeError(error)
  if (error instanceof AggregateError) return error.errors.map(describeFailure).join('; ')
  if (error instanceof Error && error.cause instanceof Error) return describeFailure(error.cause)
  const place = error instanceof SyntaxError && placeOfSyntaxError(error)
  const text = describeError(error).replace(/(file:\/\/)?\/[^']*?\/profiles\/conform\/(node_modules\/)?/g, '')
  return place ? `${text} (${place})` : text.replace(/ imported from $/, '')
}

/** Node adds the place to the stack only when a script throws the error. @param {SyntaxError} error */
function placeOfSyntaxError(error) {
  try {
    runInNewContext('throw error', { error })
  } catch {
    // It is the same error.
  }
  return /^.*profiles[/\\]conform[/\\]node_modules[/\\](.+:\d+)$/m.exec(error.stack ?? '')?.[1]
}
