// The reference plugin, with a tool call that times a bare loop of calls and logs the milliseconds.
import { apply as applyGuard } from './reference.js'

export { inject } from './reference.js'

const READERS = ['read', 'read_image', 'glob']

export function apply(ctx, config) {
  applyGuard(ctx, config)
  // As in `fuzz`, only the reading tools run for real.
  ctx.on('tools/execute', ({ name }, next) =>
    READERS.includes(name) ? next() : { isError: true, error: { message: '' }, content: [] },
  )
  ctx.on('tools/pre-execute', async ({ name, agent, arguments: args }, next) => {
    if (name !== 'bare_loop') return next()
    const root = args.path.slice(0, -1)
    const calls = JSON.parse(args.calls, (key, value) =>
      /path$/.test(key) && value?.startsWith?.('/') ? root + value : value,
    )
    const started = performance.now()
    for (const [index, call] of calls.entries()) {
      await ctx.tools.execute({ callId: `bare-${index}`, ...call, agent, signal: new AbortController().signal })
    }
    ctx.logger.warn(String(performance.now() - started))
    return { kind: 'deny', reason: 'timed' }
  })
}
