// Keeps the running up to date with what the host does.
import { textOf } from './host.js'

/** @param {import('./host.js').Host} host */
export function watchEvents(host) {
  /** @param {string} event @param {(running: import('./running-case.js').RunningCase, ...args: any[]) => void} handle */
  const on = (event, handle) =>
    host.ctx.on(event, (/** @type {any[]} */ ...args) => {
      if (!host.running) return
      handle(host.running, ...args)
      host.running.changed()
    })

  on('agent/status', (running, { agent, status }) => {
    // A cancelled child with unread messages neither runs nor ends, until they are dropped.
    if (status === 'idle' && running.byId(agent.id)?.parent) queueMicrotask(() => dropUnread(agent))
  })
  on('subagent/start', (running, { id }) => running.adopt(id))
  on('subagent/end', (running, { id }) => running.byId(id)?.end())
  on('session/event', (running, session, { type, data }) => {
    if (type === 'step/start' && session.header.parentSession) running.adopt(session.id)
    const actor = running.byId(session.id)
    if (!actor) return
    if (type === 'step/start') actor.awaitsModel = true
    if (type === 'compaction/summary') actor.compactions++
    if (type === 'user/message') actor.receive(data)
    if (type === 'sandbox/mode') for (const child of actor.liveChildren) child.lostItsSandbox = child.foreground
    if (type === 'turn/end' && data.reason.kind === 'aborted') {
      const isHostsDoing = actor.endsWithWorkflow && data.reason.reason.kind === 'parent'
      if (!isHostsDoing) running.cancelled.add(actor.name)
    }
    if (type === 'turn/end' && data.reason.kind === 'error') running.fault = `a turn failed: ${data.reason.error.message}`
    const record = type === 'tool/result' && running.calls.get(data.message.source.callId)
    if (record) Object.assign(record, { result: textOf(data.message), failed: isError(data.message) })
  })
}

/** @param {any} agent */
function dropUnread(agent) {
  if (agent.status === 'idle' && agent.inbox.hasPending) agent.inbox.clear()
}

/** Older hosts mark the block, and newer ones the message. @param {any} message @returns {boolean} */
function isError({ isError: isMarked, content }) {
  return Boolean(isMarked || content.some?.((/** @type {any} */ block) => block.isError))
}
