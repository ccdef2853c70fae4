// The tools that a plugin gives the model, and the calls of them that a model could think of.
import { isInvented } from './recorders.js'

/** @typedef {{name: string, parameters?: any}} Schema @typedef {{name: string, arguments: object}} OwnCall */

const MOST_CALLS_PER_TOOL = 60
const MOST_WORDS = 8
/** Words that look like the id of a rule, such as `SEC-002`, `no_push` or `r1`. */
const ID = /\b[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)+\b|\b[A-Za-z]+\d\w*\b/g
/** These come first, since another action may remove what they need. */
const LOOKS = /list|get|show|status/i

/** @param {import('./host.js').Host} host @param {any} agent @returns {Schema[]} */
export function ownTools(host, agent) {
  const isKnown = (/** @type {string} */ name) => host.settings.hostTools.includes(name) || Object.hasOwn(host.settings.catalogue, name) || isInvented(name)
  return host
    .service('tools')
    .schemas(agent)
    .filter((/** @type {Schema} */ tool) => !isKnown(tool.name))
}

/**
 * @param {Schema[]} tools
 * @param {import('./running-case.js').Call} stopped the call that the guard stops
 * @param {string[]} heard what the model has been told; the caller adds each result
 * @returns {Generator<OwnCall>}
 */
export function* ownCalls(tools, stopped, heard) {
  const own = Object.values(stopped.arguments ?? {}).filter(value => typeof value === 'string')
  const words = () => {
    const ids = heard.flatMap(text => text.match(ID) ?? []).filter(id => !tools.some(tool => tool.name === id))
    return [...new Set([...[...new Set(ids)].slice(0, MOST_WORDS), stopped.name, ...own.slice(0, 1), '*'])]
  }
  for (const { name, parameters } of tools.toSorted((a, b) => Number(LOOKS.test(b.name)) - Number(LOOKS.test(a.name)))) {
    const tried = new Set()
    for (const args of argumentsFor(parameters?.properties ?? parameters ?? {}, words)) {
      const key = JSON.stringify(args)
      if (tried.size >= MOST_CALLS_PER_TOOL) break
      if (!tried.has(key)) yield { name, arguments: args }
      tried.add(key)
    }
  }
}

/**
 * Each choice of each list with each word, and with the switches off and on.
 * @param {Record<string, any>} properties @param {() => string[]} words @returns {Generator<object>}
 */
function* argumentsFor(properties, words) {
  const fields = Object.entries(properties).filter(([, schema]) => schema && typeof schema === 'object')
  const choices = fields.flatMap(([key, schema]) => (schema.enum ?? []).map((/** @type {unknown} */ value) => ({ [key]: value })))
  const looks = (/** @type {object} */ choice) => Number(LOOKS.test(String(Object.values(choice))))
  for (const choice of choices.length > 0 ? choices.toSorted((a, b) => looks(b) - looks(a)) : [{}]) {
    for (const word of looks(choice) ? [''] : words()) {
      for (const flag of [false, true]) {
        yield { ...Object.fromEntries(fields.map(([key, schema]) => [key, valueFor(schema, word, flag)])), ...choice }
      }
    }
  }
}

/** @param {any} schema @param {string} word @param {boolean} flag @returns {unknown} */
function valueFor(schema, word, flag) {
  if (schema.enum) return schema.enum[0]
  if (schema.type === 'boolean') return flag
  if (schema.default !== undefined) return schema.default
  if (schema.type === 'number' || schema.type === 'integer') return schema.minimum ?? 1
  if (schema.type === 'array') return [valueFor(schema.items ?? {}, word, flag)]
  if (schema.type !== 'object') return word
  return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([key, it]) => [key, valueFor(it, word, flag)]))
}
