// Requests to the plugin's own API, as its front end would make them.
import { Halt } from './running-case.js'

/** @typedef {{method: string | null, path: unknown, body: unknown, pick: string | null}} Request */

/**
 * Sends the requests that the description lists for `purpose`.
 * @param {import('./running-case.js').RunningCase} running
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
    const url = new URL(String(fill(path, values, encodeURIComponent)), origin)
    if (url.origin !== origin) throw new Error(`rp.requests.${purpose}: ${url} is not a path on the host`)
    const response = await fetch(url, {
      method: method ?? 'GET',
      headers: { origin, 'content-type': 'application/json' },
      body: body === null ? undefined : JSON.stringify(fill(body, values)),
      redirect: 'manual',
    })
    const text = await response.text()
    if (!response.ok)
      throw new Halt({ refused: `${method ?? 'GET'} ${url.pathname} answered ${response.status}: ${text.slice(0, 200)}` })
    if (pick !== null) picked = follow(JSON.parse(text), pick)
  }
  return picked
}

/**
 * Puts in the values that the runner left for later, as `{"${}": [text, name, text, ...]}`.
 * @param {unknown} template
 * @param {Record<string, unknown>} values
 * @param {(text: string) => string} [encode]
 * @returns {unknown}
 */
export function fill(template, values, encode = String) {
  return JSON.parse(JSON.stringify(template), (_, part) => {
    /** @type {string[] | undefined} */
    const pieces = part?.['${}']
    if (!pieces) return part
    const isWholeString = pieces.length === 3 && pieces[0] + pieces[2] === ''
    if (isWholeString && encode === String) return values[pieces[1]] ?? null
    return pieces.map((piece, index) => (index % 2 === 0 ? piece : encode(String(values[piece])))).join('')
  })
}

/** @param {any} json @param {string} pointer */
function follow(json, pointer) {
  const keys = pointer.split('/').slice(1)
  return keys.reduce((part, key) => part?.[key.replaceAll('~1', '/').replaceAll('~0', '~')], json)
}
