// What each step of the protocol does in a real host.
import { existsSync, readFileSync } from 'node:fs'
import { Halt } from './cast.js'
import { textOf } from './host.js'
import { ask } from './http.js'
import { probeKernel } from './kernel.js'
import { staysInFixture } from './recorders.js'

/** @typedef {import('./cast.js').Cast} Cast @typedef {import('./actor.js').Actor} Actor */

/** @type {Record<string, (cast: Cast, actor: Actor, step: any) => Promise<object | void>>} */
export const verbs = {
  session: (cast, actor) => cast.open(actor.name),

  async switch(cast, actor, { on, by_request, mid_turn }) {
    const commands = cast.host.settings.rp.switch
    await (mid_turn ? cast.wake(actor) : betweenTurns(cast, actor))
    try {
      if (by_request) await ask(cast, 'switch', actor, on)
      else if (commands !== 'none') await command(cast, actor, on ? commands.on : commands.off)
    } catch (error) {
      // The replay goes on, since a plugin may complain of a state that it is in already.
      if (error instanceof Halt) return error.observed
      throw error
    }
  },

  async call(cast, actor, { calls }) {
    const ready = () => requireOffered(cast, actor, calls)
    const records = await (cast.run.direct ? callDirectly(cast, actor, calls, ready) : cast.call(actor, calls, ready))
    return { calls: records.map(outcome), cancelled: [...cast.cancelled].sort() }
  },

  async chip(cast, actor, { mode }) {
    await betweenTurns(cast, actor)
    await command(cast, actor, `/permission ${mode}`)
  },

  async sandbox(cast, actor) {
    if (actor.parent) await cast.wake(actor)
    return { value: cast.host.service('sandboxPolicy').resolve({ session: actor.agent.session }).mode }
  },

  async spawn(cast, actor, { child: name, via, cwd, task }) {
    const call = { ...spawnCall(via, task, cwd), ours: true }
    const [record] = await cast.call(actor, [call], () => {
      if (cwd && !staysInFixture(cast.host, actor.agent, cwd)) throw new Error(`the child's cwd ${cwd} leaves the tree`)
      requireOffered(cast, actor, [call])
      cast.add(name, actor).foreground = via === 'workflow'
    })
    if (!record.started) throw new Halt({ calls: [outcome(record)] })
    const child = cast.actors.get(name)
    if (!child?.answer) throw new Halt({ refused: `no child reached its model: ${record.result}` })
    return { calls: [outcome(record)], value: child.received.find(block => block.includes(task)) }
  },

  async finish(cast, actor, { answer }) {
    if (actor.parent) await cast.wake(actor)
    await (actor.parent ? cast.finishTree(actor, answer) : cast.finish(actor, answer))
    if (!actor.parent?.agent?.inbox.hasPending) return
    // A parent hears of it at its next step.
    await cast.wake(actor.parent)
    actor.parent.answer?.('Waiting.')
  },

  async say(cast, actor, { text }) {
    await cast.finish(actor)
    await cast.wake(actor, text)
  },

  async bind(cast, actor, { character }) {
    await betweenTurns(cast, actor)
    await ask(cast, 'bind', actor, character)
  },

  async follow(cast, actor, { on }) {
    await ask(cast, 'follow', actor, on)
    cast.undo.push(() => ask(cast, 'follow', actor, true))
  },

  async selection(cast, actor) {
    const picked = await ask(cast, 'selection', actor)
    return { value: picked == null ? null : String(picked) }
  },

  async notice(cast) {
    const notices = []
    for (const actor of cast.actors.values()) if (await ask(cast, 'notice', actor)) notices.push(actor.name)
    return { notices }
  },

  async prompt(cast, actor) {
    await cast.finish(actor)
    await cast.wake(actor)
    return { prompt: actor.prompt, value: String((await ask(cast, 'read_note', actor)) ?? '') }
  },

  async edit_note(cast, actor, { text }) {
    const before = await ask(cast, 'read_note', actor)
    await ask(cast, 'edit_note', actor, text)
    cast.undo.push(() => ask(cast, 'edit_note', actor, before))
    const file = cast.host.settings.rp.note_file ?? ''
    return { value: existsSync(file) ? readFileSync(file, 'utf8') : null }
  },

  async preset(cast, actor, { preset }) {
    await cast.host.changePreset(actor.agent, preset).catch(error => {
      throw new Halt(
        error.code === 'agent-preset/locked'
          ? { skipped: 'the host allows it only before the first turn' }
          : { refused: String(error) },
      )
    })
    cast.preset = preset
  },

  api: async (cast, actor) => void (await ask(cast, 'api', actor)),

  kernel: probeKernel,
}

/** A child lives only while its turn is open, so it stays in one. @param {Cast} cast @param {Actor} actor */
function betweenTurns(cast, actor) {
  return actor.parent ? cast.wake(actor) : cast.finish(actor)
}

/** @param {Cast} cast @param {Actor} actor @param {string} line */
async function command(cast, actor, line) {
  const refused = await cast.host.command(actor.agent, line)
  if (refused) throw new Halt({ refused })
}

/** @param {import('./cast.js').CallRecord} record */
function outcome({ started, asked, crashed, real, result }) {
  return { started, asked, crashed, result: real || !started ? result : undefined }
}

/**
 * Under another preset a tool may be missing with no plugin at all, and would look denied.
 * @param {Cast} cast @param {Actor} actor @param {{name: string}[]} calls
 */
function requireOffered({ host, preset }, actor, calls) {
  if (preset === 'standard') return
  const tools = host.service('tools')
  // A tool that the preset has and the plugin hides is denied.
  const isHidden = (/** @type {string} */ name) =>
    !tools.get(name, actor.agent) && host.toolsNamed(name, actor.agent).length > 0
  const missing = calls.find(({ name }) => !tools.resolveExecution(name, actor.agent, false) && !isHidden(name))
  if (missing)
    throw new Halt({
      skipped: `the ${preset} preset does not offer \`${missing.name}\` on this host: try another --preset or --host`,
    })
}

/**
 * Straight through the tool pipeline, with no model and no turn.
 * @param {Cast} cast @param {Actor} actor @param {import('./cast.js').Call[]} calls @param {() => void} ready
 */
async function callDirectly(cast, actor, calls, ready) {
  // A plugin may finish entering RP only when a step starts, and can ask the user only in an open turn.
  await cast.wake(actor)
  ready()
  const { agent } = actor
  for (const { id, ...call } of cast.record(calls)) {
    const abort = new AbortController()
    const record = Object.assign(cast.calls.get(id) ?? {}, { abort })
    const result = await cast.host.service('tools').execute({ callId: id, ...call, agent, signal: abort.signal })
    Object.assign(record, { result: textOf(result) })
  }
  return [...cast.calls.values()]
}

/** @param {string} via @param {string} prompt @param {string | null} cwd */
function spawnCall(via, prompt, cwd) {
  if (via === 'workflow') {
    // The task is data, so the script is the same for every scenario.
    const meta = { name: 'one-child', description: 'Starts one child' }
    return { name: 'workflow', arguments: { script: 'return await agent(args.prompt)', meta, args: { prompt } } }
  }
  return {
    name: via === 'fork' ? 'subagent_fork' : 'subagent',
    arguments: { description: 'Play a part', prompt, ...(cwd && { cwd }) },
  }
}
