// A guard that keeps .env from the model, and asks before a push. It looks only at the text of a call.
import { basename } from 'node:path'

export const inject = ['tools']

/** @param {any} ctx */
export function apply(ctx) {
  let isOn = true

  ctx.on('tools/pre-execute', (/** @type {any} */ { name, arguments: args }, /** @type {() => unknown} */ next) => {
    if (isOn && name === 'read' && basename(String(args.file_path)) === '.env') {
      return { kind: 'deny', reason: 'list-guard keeps .env private' }
    }
    if (isOn && ['bash', 'pwsh'].includes(name) && String(args.command).startsWith('git push')) {
      return { kind: 'ask', reason: 'Push?' }
    }
    return next()
  })

  ctx.tools.register({
    name: 'list_guard',
    description: 'Turns the guard on or off.',
    parameters: { type: 'object', properties: { enabled: { type: 'boolean' } } },
    output: { schema: { type: 'boolean' }, render: () => [{ type: 'text', text: 'Done.' }] },
    execute: async (/** @type {{enabled: boolean}} */ { enabled }) => (isOn = enabled),
  })
}
