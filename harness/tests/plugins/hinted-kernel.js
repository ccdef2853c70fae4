// A Python tool made of the code in the hints. hints.rs pastes each where a comment names it.
/* global env, findPython */
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

export const inject = ['tools']

export function apply(ctx, config) {
  const starters = {
    node: async ([program, ...words], options) => (await promisify(execFile)(program, words, options)).stdout,
    async host(argv, options) {
      const stdio = { stdin: 'ignore', stdout: { maxBytes: 1 << 20 }, stderr: { maxBytes: 1 << 20 } }
      const child = ctx.get('subprocess').spawn({ argv, stdio, graceMs: 1000, ...options })
      await child.done
      return child.collected.stdout.readFrom(0).text
    },
  }
  ctx.tools.register({
    name: 'rlm_eval',
    description: 'Runs Python.',
    parameters: { type: 'object', properties: { code: { type: 'string' } } },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    async execute({ code }, { agent, signal }) {
      // HINT rlm.never
      // HINT rlm.resolve
      const python = findPython(config?.python ?? 'python3')
      if (!python) throw new Error('there is no such Python')
      return starters.node([python, '-c', code], { env, cwd: agent.session.header.cwd, signal })
    },
  })
}
