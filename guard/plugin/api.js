// The HTTP API behind a front end's switch, character card and settings.
import { json } from 'node:stream/consumers'

const ROOT = '/dsh-guard'
const MAX_BODY_BYTES = 64 * 1024
const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/

/**
 * Only this machine's own page may ask: another site must not be able to switch RP off.
 * @param {import('node:http').IncomingMessage} request
 */
function isTrusted({ method, socket, headers: { host = '', origin } }) {
  const local = ['127.0.0.1', '::1', '::ffff:127.0.0.1'].includes(socket.remoteAddress ?? '')
  return local && LOOPBACK.test(host) && (method === 'GET' || origin?.replace(/^https?:\/\//, '') === host)
}

/**
 * @param {any} ctx a context that has `webServer`
 * @param {import('./glue.js').Policy} policy
 * @param {() => void} settleSandboxes
 */
export function serveApi(ctx, policy, settleSandboxes) {
  /** @type {Record<string, (input: any) => object | void>} */
  const routes = {
    'GET /session': ({ id }) => policy.view(id),
    'PUT /rp': ({ id, on }) => policy.switch(id, on),
    'PUT /character': ({ id, character }) => policy.bind(id, character),
    'GET /settings': () => policy.settings(),
    'PATCH /settings': changes => policy.configure({ ...policy.settings(), ...changes }),
    'DELETE /settings': () => policy.configure({}),
  }

  /** @param {import('node:http').IncomingMessage} request @returns {Promise<[number, object]>} */
  async function answer(request) {
    const url = new URL(request.url ?? '', 'http://localhost')
    const route = routes[`${request.method} ${url.pathname.slice(ROOT.length)}`]
    const size = Number(request.headers['content-length'] ?? 0)
    if (!isTrusted(request)) return [403, { error: 'only the local DSH page may use this API' }]
    if (!route) return [404, { error: 'no such route' }]
    if (size > MAX_BODY_BYTES) return [413, { error: `the body is over ${MAX_BODY_BYTES} bytes` }]
    const reply = route(size > 0 ? await json(request) : Object.fromEntries(url.searchParams))
    settleSandboxes()
    return [200, reply ?? {}]
  }

  /** @type {import('node:http').RequestListener} */
  const handler = async (request, response) => {
    const [status, body] = await answer(request).catch(error => /** @type {const} */ ([400, { error: error.message }]))
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
  }
  ctx.effect(() => ctx.webServer.register({ kind: 'prefix', path: ROOT, handler }))
}
