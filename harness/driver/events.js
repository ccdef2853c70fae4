// Keeps the cast up to date with what the host does.
import { textOf } from './host.js'

/** @param {import('./host.js').Host} host */
export function watchEvents(host) {
  /** @param {string} event @param {(cast: import('./cast.js').Cast, ...args: any[]) => void} handle */
  const on = (event, handle) =>
    host.ctx.on(event, (/** @type {any[]} */ ...args) => {
      if (!host.cast) return
      handle(host.cast, ...args)
      host.cast.changed()
    })

  on('agent/status', (cast, { agent, status }) => {
    // A cancelled child with unread messages neither runs nor ends, until they are dropped.
    if (status === 'idle' && cast.byId(agent.id)?.parent) queueMicrotask(() => dropUnread(agent))
  })
  on('subagent/start', (cast, { id }) => cast.adopt(id))
  on('subagent/end', (cast, { id }) => cast.byId(id)?.end())
  on('session/event', (cast, session, { type, data }) => {
    if (type === 'step/start' && session.header.parentSession) cast.adopt(session.id)
    const actor = cast.byId(session.id)
    if (!actor) return
    if (type === 'step/start') actor.awaitsModel = true
    if (type === 'user/message') actor.receive(data)
    if (type === 'sandbox/mode') for (const child of actor.liveChildren) child.overtaken = child.foreground
    if (type === 'turn/end' && data.reason.kind === 'aborted') {
      const isHostsDoing = actor.isDoomed && data.reason.reason.kind === 'parent'
      if (!isHostsDoing) cast.cancelled.add(actor.name)
    }
    if (type === 'turn/end' && data.reason.kind === 'error') cast.fault = `a turn failed: ${data.reason.error.message}`
    const record = type === 'tool/result' && cast.calls.get(data.message.source.callId)
    if (record) record.result = textOf(data.message)
  })
}

/** @param {any} agent */
function dropUnread(agent) {
  if (agent.status === 'idle' && agent.inbox.hasPending) agent.inbox.clear()
}
