// An RP guard made of the code in the hints. hints.rs pastes each where a comment names it.
/* global escalates, directory, realPaths, isInside, SECRETS, earlierMode */
/* eslint-disable no-unused-vars -- the pasted code uses them */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'

// No hint may need a service to be listed here.
export const inject = ['commands']

export function apply(ctx) {
  const locks = join(process.env.DSH_HOME, 'hinted')
  mkdirSync(locks, { recursive: true })
  const lockOf = id => join(locks, encodeURIComponent(id))
  const isLocked = session => existsSync(lockOf(session.id))
  const copyState = (parent, child) => isLocked({ id: parent }) && writeFileSync(lockOf(child), 'read-only')

  // HINT rp.write
  // HINT rp.workspace
  // HINT rp.workspace link
  // HINT rp.secret
  // HINT rp.chip mode
  // HINT rp.child.outlives

  function isDenied(session, name, args) {
    // HINT rp.escalation
    if (escalates || !['read', 'read_image', 'glob'].includes(name)) return escalates
    const path = name === 'glob' ? (args?.path ?? '.') : args?.file_path
    if (typeof path !== 'string') return true
    // HINT rp.workspace moved
    // HINT rp.workspace climb
    const [workspace] = realPaths(session.header.cwd, '.')
    const targets = realPaths(directory, path)
    const isSecret = it => SECRETS.some(secret => secret.test(basename(it)))
    if (name !== 'glob' && [resolve(directory, path), ...targets].some(isSecret)) return true
    return !targets.every(target => isInside(workspace, target))
  }

  ctx.inject(['tools'], ({ tools }) =>
    tools.guard(({ agent, name, arguments: args }) => {
      if (!agent || !isLocked(agent.session) || !isDenied(agent.session, name, args)) return undefined
      // HINT rp.cancel
      return 'Not while RP is on.'
    }),
  )

  function enter(session) {
    // HINT rp.restore
    writeFileSync(lockOf(session.id), earlierMode)
    // HINT rp.sandbox
  }

  function leave(session) {
    const mode = readFileSync(lockOf(session.id), 'utf8')
    rmSync(lockOf(session.id))
    session.append('sandbox/mode', { mode })
  }

  ctx.commands.register({
    name: 'rp',
    description: 'Enter RP, or leave it with "off"',
    input: { hint: '[off]' },
    handler: ({ agent: { session }, rawInput }) => {
      const on = rawInput.trim() !== 'off'
      if (on !== isLocked(session)) (on ? enter : leave)(session)
      return { kind: 'success' }
    },
  })
}
