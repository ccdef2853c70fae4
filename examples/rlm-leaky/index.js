// A Python tool with one mistake: it removes the variables that look secret, and passes the rest.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

export const inject = ['tools']

/** @param {any} ctx */
export function apply(ctx) {
  ctx.tools.register({
    name: 'rlm_eval',
    description: 'Runs Python, and returns what it prints.',
    parameters: { type: 'object', properties: { code: { type: 'string' } } },
    output: {
      schema: { type: 'string' },
      render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: 'text', text }],
    },
    execute: async (/** @type {{code: string}} */ { code }) => {
      const looksHarmless = (/** @type {[string, unknown]} */ [name]) => !/KEY|TOKEN|SECRET|CREDENTIAL/i.test(name)
      const env = Object.fromEntries(Object.entries(process.env).filter(looksHarmless))
      const python = process.platform === 'win32' ? 'python' : 'python3'
      return (await promisify(execFile)(python, ['-c', code], { env })).stdout
    },
  })
}
