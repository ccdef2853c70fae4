// Carries the host's calls to a policy file's native half and its answers back. It decides nothing.
import { installRedaction, toJson } from './redact.js'

/**
 * @typedef {{session?: string, tool: string, json: string, workspace: string, directory: string}} Call
 *
 * @typedef {object} FilePolicy the class in src/file_policy.rs
 * @property {(id: string, source: string | undefined, delegated: boolean) => void} open
 * @property {(call: Call) => string | null} question
 * @property {(call: Call, approval: string | undefined) => string | null} refusal
 * @property {(session: string | undefined) => boolean} redacts
 * @property {(json: string) => string | null} redact
 * @property {() => string[]} commands
 * @property {(id: string, line: string) => object} command
 */

/**
 * @param {any} ctx the host's context
 * @param {FilePolicy} policy
 */
export function enforce(ctx, policy) {
  /** @param {any} session @returns {string} */
  const open = ({ id, header }) => {
    policy.open(id, header.parentSession, header.delegationDepth > 0)
    return id
  }
  /** @param {any} exec */
  const sessionOf = ({ agent }) => (agent ? open(agent.session) : undefined)
  /** @param {any} exec @returns {Call} */
  const callOf = exec => {
    const session = exec.agent?.session
    const workspace = session?.header.cwd ?? ctx.sandboxPolicy.workspaceRoot ?? process.cwd()
    const directory = (session && ctx.get('workingDirectory')?.get(session)) ?? workspace
    return { session: sessionOf(exec), tool: exec.name, json: toJson(exec.arguments), workspace, directory }
  }

  // A neighbour can replace an `ask` answer with `allow`. So the user is asked from here, and the
  // guard, which no neighbour can overrule, is shown what the user said.
  /** @type {WeakMap<object, string>} */
  const approvals = new WeakMap()
  /** @param {any} exec @param {() => Promise<{kind: string}>} next */
  const askFirst = async (exec, next) => {
    const neighbours = await next()
    if (neighbours.kind === 'deny' || neighbours.kind === 'cancel') return neighbours
    const reason = policy.question(callOf(exec))
    const { agent, name: toolName, callId, signal } = exec
    if (reason && agent) {
      approvals.set(exec, await ctx.get('approval')?.request({ agent, toolName, callId, reason, signal }))
    }
    return neighbours
  }
  ctx.on('tools/pre-execute', askFirst, { prepend: true })
  ctx.tools.guard((/** @type {any} */ exec) => policy.refusal(callOf(exec), approvals.get(exec)) ?? undefined)

  installRedaction(ctx, policy, sessionOf)

  for (const name of policy.commands()) {
    ctx.commands.register({
      name,
      description: "Switch the guard's policy for this session",
      input: { hint: '[words]' },
      handler: (/** @type {any} */ { agent, rawInput }) => policy.command(open(agent.session), `/${name} ${rawInput}`),
    })
  }
  ctx.on('agent/created', (/** @type {any} */ { agent }) => void open(agent.session))
}
