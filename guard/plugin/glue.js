// Carries the host's events to the native half and its answers back. It decides nothing.
import { serveApi } from './api.js'

/**
 * @typedef {object} Policy the class in src/lib.rs
 * @property {(id: string, source: string | undefined, delegated: boolean) => void} open
 * @property {(id: string, tool: string, args: string, workspace: string, directory: string) => string | null} deny
 * @property {(id: string, on: boolean) => void} switch
 * @property {(id: string, character: string) => void} bind
 * @property {(id: string, current: string) => string | null} settleSandbox
 * @property {(id: string) => string} note
 * @property {(id: string) => object} view
 * @property {() => object} settings
 * @property {(settings: object) => void} configure
 */

export const inject = ['agents', 'commands', 'sandboxPolicy', 'systemPrompt', 'tools']

/**
 * @param {any} ctx the host's context
 * @param {Policy} policy
 */
export function install(ctx, policy) {
  /** Every hook opens the session itself, so none depends on an event that a host may rename.
   * @param {any} session @returns {string} */
  const open = ({ id, header }) => {
    policy.open(id, header.parentSession, header.delegationDepth > 0)
    return id
  }
  /** @param {any} session */
  const settle = session => {
    const mode = policy.settleSandbox(open(session), ctx.sandboxPolicy.resolve({ session }).mode)
    if (mode) session.append('sandbox/mode', { mode })
  }
  const settleAll = () => ctx.agents.list().forEach((/** @type {any} */ agent) => settle(agent.session))

  ctx.tools.guard((/** @type {any} */ { agent, name, arguments: args }) => {
    if (!agent) return undefined
    const { session } = agent
    const workspace = session.header.cwd ?? ctx.sandboxPolicy.workspaceRoot
    const directory = ctx.get('workingDirectory')?.get(session) ?? workspace
    const reason = policy.deny(open(session), name, JSON.stringify(args ?? null), workspace, directory)
    if (reason) queueMicrotask(() => agent.cancel({ kind: 'hook', reason: 'rp-secure-mode' }, { keepInbox: true }))
    return reason ?? undefined
  })

  ctx.commands.register({
    name: 'rp',
    description: 'Lock this session for role play, or unlock it with "off"',
    input: { hint: '[off]' },
    handler: (/** @type {any} */ { agent, rawInput }) => {
      const word = rawInput.trim()
      if (!['', 'on', 'off'].includes(word)) return { kind: 'error', text: 'Use /rp or /rp off.' }
      policy.switch(open(agent.session), word !== 'off')
      settleAll()
      return { kind: 'success', text: `RP secure mode is ${word || 'on'}.` }
    },
  })

  ctx.systemPrompt.section({
    name: 'rp:policy',
    order: 45,
    interpolate: false,
    text: (/** @type {any} */ { agent }) => (agent ? policy.note(open(agent.session)) : ''),
  })

  ctx.on('agent/created', (/** @type {any} */ { agent }) => void open(agent.session))
  ctx.on('agent/pre-step', (/** @type {any} */ { agent }, /** @type {() => unknown} */ next) => {
    settle(agent.session)
    return next()
  })
  // A listener may not append to the log that it is being told about; a microtask may.
  ctx.on('session/event', (/** @type {any} */ session, /** @type {any} */ event) => {
    if (event.type !== 'sandbox/mode') return
    Promise.resolve(session)
      .then(settle)
      .catch(error => ctx.logger.warn(error))
  })

  ctx.inject(['webServer'], (/** @type {any} */ web) => serveApi(web, policy, settleAll))
}
