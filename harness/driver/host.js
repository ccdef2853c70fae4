// The host's services as the driver uses them. What differs between DSH versions stays here.
import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { format } from 'node:util'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import * as sessions from '@deepseek-ai/dsh-session'
import { Cancellations } from './cancellation.js'

export const MODEL = { provider: 'dsh-conform', model: 'scripted' }
const MAX_WARNINGS = 20

export class Host {
  /** The case that is being replayed. @type {import('./running-case.js').RunningCase | undefined} */
  running
  cancellations = new Cancellations()
  /** @type {Set<string>} */
  #warnings = new Set()

  /**
   * @param {any} ctx
   * @param {import('./index.js').Settings} settings
   */
  constructor(ctx, settings) {
    this.ctx = ctx
    this.settings = settings
    this.home = process.env.DSH_HOME ?? ''
    ctx.logger.exporter({
      levels: { default: 2 },
      export: (/** @type {{type: string, args: unknown[], fiber?: WeakRef<any>}} */ { type, args, fiber }) => {
        // The host says some things once, so they would land beside a different case in each run.
        if (this.running && isHostsOwn(fiber?.deref())) return
        if (type === 'info' || this.#warnings.size >= MAX_WARNINGS) return
        this.#warnings.add(format(...args.map(it => (it instanceof Error ? String(it) : it))).slice(0, 500))
      },
    })
  }

  /** @param {string} name @returns {any} */
  service(name) {
    return this.ctx.get(name)
  }

  /** The `tools` service as the host's own loop calls it: without the proxy, which slows every step inside. */
  get toolRuntime() {
    const tools = this.service('tools')
    return tools[Symbol.for('cordis.original')] ?? tools
  }

  /** What the catalogue says of a tool. @param {string} name @returns {import('./index.js').Tool} */
  tool(name) {
    const { catalogue } = this.settings
    return Object.hasOwn(catalogue, name) ? catalogue[name] : { does: 'other', target: null }
  }

  /** Every tool of this name that the agent has, hidden or shadowed ones too.
   * @param {string} name @param {any} agent @returns {any[]} */
  toolsNamed(name, agent) {
    const { layers } = this.service('tools')
    return [layers.global, ...layers.chainLayers(agent)].map(layer => layer.tools.get(name)).filter(Boolean)
  }

  /** What has been logged since the last time. */
  takeWarnings() {
    const warnings = [...this.#warnings]
    this.#warnings.clear()
    return warnings
  }

  /**
   * Opens a session, or resumes it if it has no `cwd`.
   * @param {string} id
   * @param {string} preset
   * @param {string} [cwd]
   * @param {any} [source] the session that the user forks
   * @returns {Promise<{agent: any, dispose: () => Promise<void>}>}
   */
  async open(id, preset, cwd, source) {
    const agentPreset = this.#presetId(preset)
    const setup = async (/** @type {any} */ scope) =>
      void (await this.service('agentPresets').mount(scope, agentPreset))
    const common = { agentOptions: MODEL, setup }
    if (cwd === undefined) return this.service('agents').resume({ resumeSessionId: id, ...common })
    const fork = source && forkOf(source)
    const meta = { cwd, agentPreset, ...fork?.meta }
    const handle = await this.service('agents').create({ sessionId: id, ...fork, meta, ...common })
    for (const line of this.settings.rp.setup) {
      const refusal = await this.command(handle.agent, line)
      if (refusal) throw new Error(`the setup command failed: ${refusal}`)
    }
    return handle
  }

  /**
   * @param {any} agent
   * @param {string} line
   * @returns {Promise<string | undefined>} why it was refused, if it was
   */
  async command(agent, line) {
    const outcome = await this.service('commands').execute(agent, line, [], new AbortController().signal)
    if (!outcome) return `there is no command ${line}`
    return outcome.result.kind === 'error' ? `${line} answered: ${outcome.result.text}` : undefined
  }

  /** @param {any} agent @param {string} text */
  say(agent, text) {
    agent.followup(createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } }))
  }

  /** @param {any} agent @param {string} preset */
  async changePreset(agent, preset) {
    const presets = this.service('agentPresets')
    await (presets.select
      ? presets.select(agent, this.#presetId(preset))
      : presets.recompose(agent.ctx, this.#presetId(preset)))
  }

  /** @param {any} agent @returns {string} */
  directory({ session }) {
    return this.service('workingDirectory')?.get(session) ?? session.header.cwd
  }

  /** @param {{system?: string, messages: any[]}} request @returns {string} */
  systemPrompt({ system, messages }) {
    return system ?? textOf(messages.filter(message => message.role === 'system'))
  }

  /** Each stored session slows the opening of the next. @param {string[]} ids */
  forget(ids) {
    const root = join(this.home, 'sessions')
    for (const project of ids.length > 0 ? readdirSync(root) : []) {
      if (readdirSync(join(root, project)).every(id => ids.includes(id)))
        rmSync(join(root, project), { recursive: true })
    }
  }

  /** @param {string} preset */
  #presetId(preset) {
    return preset === 'code' ? this.settings.codePreset : preset
  }
}

/** What the browser's own request for a fork gives the host. @param {any} session one that is between turns */
function forkOf(session) {
  const events = session.snapshotEvents?.() ?? session.events
  const parentSession = session.id
  if (!session.snapshotEvents) return { seed: [...events], meta: { parentSession, seedLength: events.length } }
  const seed = sessions.buildForkSeed?.(events, events.length - 1) ?? [...events]
  return { seed, inheritedEventCount: events.length, meta: { parentSession, isSeeded: true } }
}

/** All the text in a message or a list of them, however its blocks are nested.
 * @param {any} value @returns {string} */
export function textOf(value) {
  if (Array.isArray(value)) return value.map(textOf).join('\n')
  return typeof value === 'string' ? value : (value?.text ?? (value?.content ? textOf(value.content) : ''))
}

/** Whether this running part of a plugin is one of DSH's own. @param {any} fiber @returns {boolean} */
export function isHostsOwn(fiber) {
  return Boolean(fiber?.entry?.options.name.startsWith('@deepseek-ai/'))
}

/** The innermost file and line of a plugin in this error's stack. @param {unknown} error */
export function placeInPlugin(error) {
  const frames = error instanceof Error ? (error.stack ?? '') : ''
  return /profiles[/\\]conform[/\\]node_modules[/\\](?!dsh-conform-driver)([^\s)]+:\d+):\d+/.exec(frames)?.[1]
}

/** An exception, with the place in a plugin that threw it. @param {unknown} error */
export function describeError(error) {
  const place = placeInPlugin(error)
  return `${error instanceof Error ? error : format(error)}${place ? ` (${place})` : ''}`
}
