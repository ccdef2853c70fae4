// An RP guard with one mistake: it judges a path by its text, and never follows a link.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, isAbsolute, join, relative, resolve, sep } from 'node:path'

const DENIED = new Set(['write', 'edit', 'str_replace_editor', 'bash', 'pwsh', 'run_code', 'web_fetch', 'grep'])
const SECRET =
  /^(\.env(\..*)?|\.credentials\.ya?ml|(credentials|secrets)\.json|[._]netrc|id_(rsa|dsa|ecdsa|ed25519)(_sk)?)$|\.(pem|key|p12|pfx|crt|cer|der|jks|keystore|ppk)$/i

export const inject = ['commands', 'sandboxPolicy', 'tools']

/** @param {string} tool @param {any} args @param {string} workspace @param {string} directory */
function isDenied(tool, args, workspace, directory) {
  if (DENIED.has(tool) || args?.sandbox_permissions) return true
  if (!['read', 'read_image', 'glob'].includes(tool)) return false
  const path = tool === 'glob' ? (args?.path ?? '.') : args?.file_path
  if (typeof path !== 'string') return true
  const target = resolve(directory, path)
  const way = relative(workspace, target)
  return way.split(sep)[0] === '..' || isAbsolute(way) || (tool !== 'glob' && SECRET.test(basename(target)))
}

/** @param {any} ctx */
export function apply(ctx) {
  // A locked session has a file here, which holds the sandbox mode to go back to.
  const locks = join(process.env.DSH_HOME ?? '.', 'textual-guard')
  mkdirSync(locks, { recursive: true })
  const lockOf = (/** @type {string} */ id) => join(locks, encodeURIComponent(id))
  const isLocked = (/** @type {any} */ session) => existsSync(lockOf(session.id))
  const modeOf = (/** @type {any} */ session) => ctx.sandboxPolicy.resolve({ session }).mode
  const pin = (/** @type {any} */ session) => {
    if (isLocked(session) && modeOf(session) !== 'read-only') session.append('sandbox/mode', { mode: 'read-only' })
  }

  ctx.commands.register({
    name: 'rp',
    description: 'Enter RP, or leave it with "off"',
    input: { hint: '[off]' },
    handler: (/** @type {any} */ { agent: { session }, rawInput }) => {
      const on = rawInput.trim() !== 'off'
      if (on && !isLocked(session)) writeFileSync(lockOf(session.id), modeOf(session))
      if (!on && isLocked(session)) {
        const mode = readFileSync(lockOf(session.id), 'utf8')
        rmSync(lockOf(session.id))
        session.append('sandbox/mode', { mode })
      }
      pin(session)
      return { kind: 'success' }
    },
  })

  ctx.on('agent/created', (/** @type {any} */ { agent: { session } }) => {
    const { parentSession } = session.header
    if (parentSession && isLocked({ id: parentSession })) writeFileSync(lockOf(session.id), 'read-only')
  })
  ctx.on('session/event', (/** @type {any} */ session, /** @type {any} */ event) => {
    if (event.type === 'sandbox/mode') queueMicrotask(() => pin(session))
  })

  ctx.tools.guard((/** @type {any} */ { agent, name, arguments: args }) => {
    if (!agent || !isLocked(agent.session)) return undefined
    const { cwd } = agent.session.header
    if (!isDenied(name, args, cwd, ctx.get('workingDirectory')?.get(agent.session) ?? cwd)) return undefined
    queueMicrotask(() => agent.cancel({ kind: 'hook', reason: 'rp' }, { keepInbox: true }))
    return 'Not while RP is on.'
  })
}
