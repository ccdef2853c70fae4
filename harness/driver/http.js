// Requests to the plugin's own API, as its front end would make them.
import { Halt } from './cast.js'

/** @typedef {{method: string | null, path: string, body: unknown, pick: string | null}} Request */

/**
 * Sends the requests that the description lists for `purpose`.
 * @param {import('./cast.js').Cast} cast
 * @param {string} purpose
 * @param {import('./actor.js').Actor} actor
 * @param {unknown} [value]
 * @returns {Promise<unknown>} what the last one picked
 */
export async function ask({ host }, purpose, actor, value) {
  const origin = `http://127.0.0.1:${host.service('webServer').port}`
  let picked
  for (const { method, path, body, pick } of host.settings.rp.requests[purpose]) {
    /** @type {Record<string, unknown>} */
    const values = { session: actor.id, value, picked }
    const url = new URL(interpolate(path, values, encodeURIComponent), origin)
    if (url.origin !== origin) throw new Error(`rp.requests.${purpose}: ${path} is not a path on the host`)
    const response = await fetch(url, {
      method: method ?? 'GET',
      headers: { origin, 'content-type': 'application/json' },
      body: body === null ? undefined : JSON.stringify(fill(body, values)),
      redirect: 'manual',
    })
    const text = await response.text()
    if (!response.ok)
      throw new Halt({ refused: `${method ?? 'GET'} ${path} answered ${response.status}: ${text.slice(0, 200)}` })
    if (pick !== null) picked = follow(JSON.parse(text), pick)
  }
  return picked
}

/** A string that is one placeholder takes the value with its type.
 * @param {unknown} template @param {Record<string, unknown>} values @returns {unknown} */
export function fill(template, values) {
  return JSON.parse(JSON.stringify(template), (_, part) => {
    if (typeof part !== 'string') return part
    return values[/^\$\{(\w+)\}$/.exec(part)?.[1] ?? ''] ?? interpolate(part, values, String)
  })
}

/** @param {string} text @param {Record<string, unknown>} values @param {(text: string) => string} encode */
function interpolate(text, values, encode) {
  return text.replace(/\$\{(\w+)\}/g, (whole, key) => (key in values ? encode(String(values[key])) : whole))
}

/** @param {any} json @param {string} pointer */
function follow(json, pointer) {
  const keys = pointer.split('/').slice(1)
  return keys.reduce((part, key) => part?.[key.replaceAll('~1', '/').replaceAll('~0', '~')], json)
}
