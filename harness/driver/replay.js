// One case from start to end.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Cast, Halt } from './cast.js'
import { describeError } from './host.js'
import { provide } from './recorders.js'
import { verbs } from './verbs.js'

/**
 * @param {import('./host.js').Host} host
 * @param {import('./cast.js').Run} run
 */
export async function replay(host, run) {
  const cast = (host.cast = new Cast(host, run))
  host.takeWarnings()
  const failure = await perform(cast).catch(describeError)
  const warnings = host.takeWarnings()
  const error = failure ?? (await close(cast).catch(describeError))
  return observation(cast, error, warnings)
}

/** All that the case has shown so far. @param {Cast} cast @param {string | undefined} error @param {string[]} warnings */
export function observation(cast, error, warnings) {
  return {
    id: cast.run.id,
    steps: cast.observed,
    error: error && anonymise(cast, error),
    warnings: warnings.map(it => anonymise(cast, it)),
  }
}

/** @param {Cast} cast */
async function perform(cast) {
  const { host, run } = cast
  for (const { name } of run.steps.flatMap(step => step.calls ?? [])) provide(host, name)
  plant(cast)
  await (run.type === 'resume' ? resume(cast) : cast.open('main'))
  for (const step of run.steps) {
    cast.acting = cast.actors.get(step.agent) ?? cast.add(step.agent)
    try {
      const observed = await verbs[step.do](cast, cast.acting, step)
      if (!run.direct) await cast.settle()
      report(cast, observed ?? {})
    } catch (error) {
      if (!(error instanceof Halt)) throw error
      report(cast, error.observed)
      break
    }
  }
  return undefined
}

/** Ends a step. @param {Cast} cast @param {{refused?: string, skipped?: string}} observed */
function report(cast, { refused, skipped, ...observed }) {
  for (const record of cast.calls.values()) record.isOver = true
  const listeners = [...cast.actors.values()].filter(actor => actor.received.length > 0)
  cast.observed.push({
    ...observed,
    refused: refused && anonymise(cast, refused),
    skipped: skipped && anonymise(cast, skipped),
    received: Object.fromEntries(listeners.map(it => [it.name, it.received.splice(0).join('\n')])),
  })
}

/** @param {Cast} cast */
function plant(cast) {
  for (const [name, value] of Object.entries(cast.run.env)) {
    const before = process.env[name]
    process.env[name] = value
    cast.undo.push(() => (before === undefined ? delete process.env[name] : (process.env[name] = before)))
  }
}

/** @param {Cast} cast */
async function close(cast) {
  const { host, run } = cast
  const actors = [...cast.actors.values()]
  // Children end before their parents, as they would with nobody watching.
  if (run.type === 'suspend' || actors.some(actor => actor.live)) {
    for (const actor of actors.toReversed()) await cast.finish(actor)
  }
  if (run.type === 'suspend') {
    for (const { agent } of actors) if (agent) await host.service('sessions').flush(agent.session)
    const stored = actors.map(({ name, id, parent, foreground }) => ({ name, id, parent: parent?.name, foreground }))
    writeFileSync(storedCast(cast), JSON.stringify({ preset: cast.preset, stored }))
  }
  host.cast = undefined
  for (const undo of cast.undo.toReversed()) await undo()
  if (run.type !== 'suspend' && !host.settings.keep) host.forget(actors.map(actor => actor.id))
  return undefined
}

/** @param {Cast} cast */
async function resume(cast) {
  const { preset, stored } = JSON.parse(readFileSync(storedCast(cast), 'utf8'))
  cast.preset = preset
  for (const { name, id, parent, foreground } of stored) {
    if (parent) Object.assign(cast.add(name, cast.actors.get(parent)), { id, foreground })
    else await cast.open(name, id)
  }
}

/** @param {Cast} cast */
function storedCast({ host, run }) {
  return join(host.home, `cast-${run.id}.json`)
}

/** Ids and scratch paths differ from run to run, and a report must not.
 * @param {Cast} cast @param {string} text */
function anonymise({ actors, run, host }, text) {
  const named = [...actors.values()].reduce((result, { id, name }) => (id ? result.replaceAll(id, name) : result), text)
  return named.replaceAll(run.root, '').replaceAll(join(host.home, '..'), '<scratch>')
}
