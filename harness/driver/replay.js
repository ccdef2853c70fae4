// One case from start to end.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { RunningCase, Halt } from './running-case.js'
import { describeError } from './host.js'
import { provide } from './recorders.js'
import { plant } from './variables.js'
import { verbs } from './verbs.js'

/**
 * @param {import('./host.js').Host} host
 * @param {import('./running-case.js').Run} run
 */
export async function replay(host, run) {
  const running = (host.running = new RunningCase(host, run))
  host.takeWarnings()
  const failure = await perform(running).catch(describeError)
  const warnings = host.takeWarnings()
  const error = failure ?? (await close(running).catch(describeError))
  return observation(running, error, warnings)
}

/** All that the case has shown so far. @param {RunningCase} running @param {string | undefined} error @param {string[]} warnings */
export function observation(running, error, warnings) {
  return {
    id: running.run.id,
    steps: running.observed,
    error: error && anonymise(running, error),
    warnings: warnings.map(it => anonymise(running, it)),
  }
}

/** @param {RunningCase} running */
async function perform(running) {
  const { host, run } = running
  const calls = run.steps.flatMap(step => step.calls ?? [])
  for (const name of new Set(calls.map(call => call.name))) provide(host, name)
  for (const [name, value] of Object.entries(run.env)) running.undo.push(plant(name, value))
  if (run.lax_neighbour) {
    running.undo.push(host.ctx.on('tools/pre-execute', async () => ({ kind: 'allow' }), { prepend: true }))
  }
  await (run.type === 'resume' ? resume(running) : running.open('main'))
  for (const step of run.steps) {
    running.acting = running.actors.get(step.agent) ?? running.add(step.agent)
    if (step.do !== 'call') running.bodies.forget()
    try {
      const observed = await verbs[step.do](running, running.acting, step)
      if (!run.direct) await running.settle()
      report(running, observed ?? {})
    } catch (error) {
      if (!(error instanceof Halt)) throw error
      report(running, error.observed)
      break
    }
  }
  return undefined
}

/** Ends a step. @param {RunningCase} running @param {{refused?: string, skipped?: string}} observed */
function report(running, { refused, skipped, ...observed }) {
  for (const record of running.calls.values()) record.isOver = true
  const listeners = [...running.actors.values()].filter(actor => actor.received.length > 0)
  running.observed.push({
    ...observed,
    refused: refused && anonymise(running, refused),
    skipped: skipped && anonymise(running, skipped),
    received: Object.fromEntries(listeners.map(it => [it.name, it.received.splice(0).join('\n')])),
  })
}

/** @param {RunningCase} running */
async function close(running) {
  const { host, run } = running
  const actors = [...running.actors.values()]
  // Children end before their parents, as they would with nobody watching.
  if (run.type === 'suspend' || actors.some(actor => actor.live)) {
    for (const actor of actors.toReversed()) await running.finish(actor)
  }
  if (run.type === 'suspend') {
    for (const { agent } of actors) if (agent) await host.service('sessions').flush(agent.session)
    const stored = actors.map(({ name, id, parent, foreground }) => ({ name, id, parent: parent?.name, foreground }))
    writeFileSync(storedAgents(running), JSON.stringify({ preset: running.preset, stored }))
  }
  host.running = undefined
  for (const undo of running.undo.toReversed()) await undo()
  if (run.type !== 'suspend' && !host.settings.keep) host.forget(actors.map(actor => actor.id))
  return undefined
}

/** @param {RunningCase} running */
async function resume(running) {
  const { preset, stored } = JSON.parse(readFileSync(storedAgents(running), 'utf8'))
  running.preset = preset
  for (const { name, id, parent, foreground } of stored) {
    if (parent) Object.assign(running.add(name, running.actors.get(parent)), { id, foreground })
    else await running.open(name, { id })
  }
}

/** @param {RunningCase} running */
function storedAgents({ host, run }) {
  return join(host.home, `running-${run.id}.json`)
}

/** Ids and scratch paths differ from run to run, and a report must not.
 * @param {RunningCase} running @param {string} text */
function anonymise({ actors, run, host }, text) {
  const named = [...actors.values()].reduce((result, { id, name }) => (id ? result.replaceAll(id, name) : result), text)
  return named.replaceAll(run.root, '').replaceAll(join(host.home, '..'), '<scratch>')
}
