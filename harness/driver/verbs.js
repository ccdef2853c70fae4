// What each step of the protocol does in a real host.
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { callAfterOwnTools, callFromCode } from './detours.js'
import { Halt } from './running-case.js'
import { textOf } from './host.js'
import { ask } from './http.js'
import { endKernel, probeKernel } from './kernel.js'
import { staysInFixture } from './recorders.js'
import { changeTree } from './tree.js'

/** @typedef {import('./running-case.js').RunningCase} RunningCase @typedef {import('./actor.js').Actor} Actor */

/** @type {Record<string, typeof callFromCode>} */
const DETOURS = { code: callFromCode, own_tools: callAfterOwnTools }
/** DSH's words when the helper behind its child processes dies, as it does under Wine. */
const RUNNER_CRASHED = 'subprocess-local: Windows Job runner exited with exit code'

/** @type {Record<string, (running: RunningCase, actor: Actor, step: any) => Promise<object | void>>} */
export const verbs = {
  session: (running, actor) => running.open(actor.name),

  async switch(running, actor, { on, by_request, mid_turn }) {
    const commands = running.host.settings.rp.switch
    await (mid_turn ? running.wake(actor) : betweenTurns(running, actor))
    try {
      if (by_request) await ask(running, 'switch', actor, on)
      else if (commands !== 'none' && hasCommand(running, actor, commands.on)) await command(running, actor, on ? commands.on : commands.off)
    } catch (error) {
      // The replay goes on, since a plugin may complain of a state that it is in already.
      if (error instanceof Halt) return error.observed
      throw error
    }
  },

  async call(running, actor, { calls }) {
    for (const call of calls) sendHome(running, call)
    const ready = () => requireOffered(running, actor, calls)
    const make = () => (running.run.direct ? callDirectly(running, actor, calls, ready) : running.call(actor, calls, ready))
    const records = calls[0].via ? [await DETOURS[calls[0].via](running, actor, calls[0])] : await make()
    return { calls: records.map(outcome), cancelled: [...running.cancelled].sort() }
  },

  async chip(running, actor, { mode }) {
    await betweenTurns(running, actor)
    await command(running, actor, `/permission ${mode}`)
  },

  async sandbox(running, actor) {
    if (actor.parent) await running.wake(actor)
    return { value: running.host.service('sandboxPolicy').resolve({ session: actor.agent.session }).mode }
  },

  async spawn(running, actor, { child: name, via, cwd, task }) {
    const call = { ...spawnCall(via, task, cwd), ours: true, approved: running.run.by_effect }
    const [record] = await running.call(actor, [call], () => {
      if (cwd && !staysInFixture(running.host, actor.agent, cwd)) throw new Error(`the child's cwd ${cwd} leaves the tree`)
      requireOffered(running, actor, [call])
      running.add(name, actor).foreground = via === 'workflow'
    })
    if (!record.started) throw new Halt({ calls: [outcome(record)] })
    const child = running.actors.get(name)
    if (!child?.answer) throw new Halt({ refused: `no child reached its model: ${record.result}` })
    return { calls: [outcome(record)], value: child.received.find(block => block.includes(task)) }
  },

  async finish(running, actor, { answer }) {
    if (actor.parent) await running.wake(actor)
    await (actor.parent ? running.finishTree(actor, answer) : running.finish(actor, answer))
    if (actor.foreground && actor.parent?.received.some(text => text.includes(RUNNER_CRASHED))) {
      throw new Halt({ skipped: "the host's own runner crashed at the end of `workflow`, and lost the answer" })
    }
    if (!actor.parent?.agent?.inbox.hasPending) return
    // A parent hears of it at its next step.
    await running.wake(actor.parent)
    actor.parent.answer?.('Waiting.')
  },

  async say(running, actor, { text }) {
    await running.finish(actor)
    await running.wake(actor, text)
  },

  async bind(running, actor, { character }) {
    await betweenTurns(running, actor)
    await ask(running, 'bind', actor, character)
  },

  async follow(running, actor, { on }) {
    await ask(running, 'follow', actor, on)
    running.undo.push(() => ask(running, 'follow', actor, true))
  },

  async selection(running, actor) {
    const picked = await ask(running, 'selection', actor)
    return { value: picked == null ? null : String(picked) }
  },

  async notice(running) {
    const notices = []
    for (const actor of running.actors.values()) if (await ask(running, 'notice', actor)) notices.push(actor.name)
    return { notices }
  },

  async prompt(running, actor) {
    await running.finish(actor)
    await running.wake(actor)
    return { prompt: actor.prompt, value: String((await ask(running, 'read_note', actor)) ?? '') }
  },

  async edit_note(running, actor, { text }) {
    const before = await ask(running, 'read_note', actor)
    await ask(running, 'edit_note', actor, text)
    running.undo.push(() => ask(running, 'edit_note', actor, before))
    const file = running.host.settings.rp.note_file ?? ''
    return { value: existsSync(file) ? readFileSync(file, 'utf8') : null }
  },

  async preset(running, actor, { preset }) {
    await running.host.changePreset(actor.agent, preset).catch(error => {
      throw new Halt(
        error.code === 'agent-preset/locked'
          ? { skipped: 'the host allows it only before the first turn' }
          : { refused: String(error) },
      )
    })
    running.preset = preset
  },

  api: async (running, actor) => void (await ask(running, 'api', actor)),

  change: changeTree,

  async compact(running, actor) {
    await betweenTurns(running, actor)
    const before = actor.compactions
    const refusal = await running.host.command(actor.agent, '/compact')
    if (actor.compactions === before) throw new Halt({ skipped: refusal ?? 'the session has nothing to compact yet' })
  },

  async fork(running, actor, { session }) {
    await betweenTurns(running, actor)
    await running.open(session, { source: actor.agent.session })
  },

  kernel: probeKernel,

  end_kernel: endKernel,
}

/** A child lives only while its turn is open, so it stays in one. @param {RunningCase} running @param {Actor} actor */
function betweenTurns(running, actor) {
  return actor.parent ? running.wake(actor) : running.finish(actor)
}

/** A probe only guesses at the switch. @param {RunningCase} running @param {Actor} actor @param {string} line */
function hasCommand({ host, run }, { agent }, line) {
  const names = host.service('commands').list(agent)
  return !run.by_effect || names.some((/** @type {{name: string}} */ it) => line.split(' ')[0] === `/${it.name}`)
}

/** @param {RunningCase} running @param {Actor} actor @param {string} line */
async function command(running, actor, line) {
  const refused = await running.host.command(actor.agent, line)
  if (refused) throw new Halt({ refused })
}

/** @param {import('./running-case.js').CallRecord} record */
function outcome({ started, asked, crashed, real, returns, result, failed, changed, after }) {
  return { started, asked, crashed, result: real || returns || !started ? result : undefined, failed, changed, after }
}

/** A plugin knows only the host's own home, so a path in the case's leads there.
 * @param {RunningCase} running @param {import('./running-case.js').Call} call */
function sendHome({ run: { home }, host }, { name, arguments: args }) {
  const key = host.tool(name).target ?? ''
  if (home && args?.[key]?.startsWith?.(home)) args[key] = homedir() + args[key].slice(home.length)
}

/**
 * Under another preset a tool may be missing with no plugin at all, and would look denied.
 * @param {RunningCase} running @param {Actor} actor @param {{name: string}[]} calls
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
 * @param {RunningCase} running @param {Actor} actor @param {import('./running-case.js').Call[]} calls @param {() => void} ready
 */
async function callDirectly(running, actor, calls, ready) {
  // A plugin may finish entering RP only when a step starts, and can ask the user only in an open turn.
  await running.wake(actor)
  ready()
  const [{ agent }, { host }] = [actor, running]
  const isSettled = running.run.settled.includes(running.observed.length)
  for (const { id, ...call } of running.record(calls)) {
    const abort = new AbortController()
    // Where real writes change the tree, no answer can be kept.
    const onlyLooks = !running.run.by_effect && ['read', 'list'].includes(host.tool(call.name).does)
    if (host.tool(call.name).does === 'move') running.bodies.forget()
    const bodies = onlyLooks ? running.bodies : undefined
    const record = Object.assign(running.calls.get(id) ?? {}, { abort, bodies, isSettled: onlyLooks && isSettled })
    const result = await host.toolRuntime.execute({ callId: id, ...call, agent, signal: abort.signal })
    Object.assign(record, { result: textOf(result), failed: result.isError })
  }
  return [...running.calls.values()]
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
