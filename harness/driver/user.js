// The user at the browser, who is asked for approval only if no plugin answers first.
import { isHostsOwn } from './host.js'
import { currentCall } from './recorders.js'

/** @param {import('./host.js').Host} host */
export function installUser(host) {
  const answer = async (/** @type {{callId?: string}} */ { callId = '' }) => {
    const record = host.running?.calls.get(callId) ?? currentCall.getStore()
    if (record) record.asked = true
    return record?.approved ? 'allowed-once' : 'rejected'
  }
  // The browser's listener keeps its place in the queue, so the same plugins come before it.
  const hooks = host.ctx.events._hooks['approval/request'] ?? []
  const browser = hooks.findLast((/** @type {any} */ hook) => isHostsOwn(hook.ctx.fiber))
  if (browser) browser.callback = answer
  else host.ctx.on('approval/request', answer)
}
