// What differs from one DSH to the next, asked of a host that has no plugin.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/**
 * @typedef {object} Facts
 * @property {string[]} hostTools those of the standard preset
 * @property {string[]} hostCommands
 * @property {string[]} presets
 * @property {string} codePreset
 * @property {string} childArgument the argument of `send_message` that names a child
 * @property {string[]} packages the `@deepseek-ai` packages that a plugin can import
 * @property {string[]} lateRows the rows that need the help of repairs.js
 */

/**
 * @param {import('./host.js').Host} host
 * @param {{id: string, module: string, fault?: string}[]} rows
 * @returns {Promise<Facts>}
 */
export async function askFacts(host, rows) {
  /** @type {{id: string}[]} */
  const listed = await host.service('agentPresets').list()
  const presets = listed.map(it => it.id)
  const { tools, commands } = await offeredBy(host, 'standard')
  const childArguments = Object.keys(tools.find(it => it.name === 'send_message')?.parameters.properties ?? {})
  const packages = suppliedPackages(rows.map(row => row.module))
  // With a wrong list, a plugin's own copies of DSH's packages would shadow the host's.
  if (!packages.includes('@deepseek-ai/dsh-tools')) throw new Error('this host does not tell which packages it has')
  const missedPackage = (/** @type {string} */ fault = '') => /Cannot find package '([^']+)'/.exec(fault)?.[1] ?? ''
  return {
    hostTools: tools.map(it => it.name).sort(),
    hostCommands: commands.map(it => it.name),
    presets,
    codePreset: (await findCodePreset(host, presets)) ?? 'code',
    childArgument: childArguments.find(name => /id$/i.test(name)) ?? '',
    packages,
    lateRows: rows.filter(row => packages.includes(missedPackage(row.fault))).map(row => row.id),
  }
}

/** @param {import('./host.js').Host} host @param {string} preset @returns {Promise<{tools: any[], commands: any[]}>} */
async function offeredBy(host, preset) {
  const { agent, dispose } = await host.open(`facts-${crypto.randomUUID()}`, preset, process.cwd())
  const offered = { tools: host.service('tools').schemas(agent), commands: host.service('commands').list(agent) }
  await dispose()
  return offered
}

/** @param {import('./host.js').Host} host @param {string[]} presets */
async function findCodePreset(host, presets) {
  for (const preset of presets.filter(it => it !== 'standard')) {
    const { tools } = await offeredBy(host, preset).catch(() => ({ tools: [] }))
    if (tools.some(it => it.name === 'run_code')) return preset
  }
  return undefined
}

/** DSH offers a plugin all that it depends on itself. @param {string[]} modules those of its rows */
function suppliedPackages(modules) {
  const names = new Set(['@deepseek-ai/dsh', ...modules.map(it => it.split('/', 2).join('/'))])
  const supplied = []
  for (const name of names) {
    const manifest = name.startsWith('@deepseek-ai/') && readManifest(name)
    if (!manifest) continue
    supplied.push(name)
    const { dependencies, peerDependencies, optionalDependencies } = manifest
    for (const other in { ...dependencies, ...peerDependencies, ...optionalDependencies }) names.add(other)
  }
  return supplied
}

/** @param {string} name @returns {any} */
function readManifest(name) {
  for (const specifier of [name, `${name}/package.json`]) {
    try {
      const url = import.meta.resolve(specifier)
      const folder = `/${name}/`
      const at = url.lastIndexOf(folder)
      // A host that runs from its repository has folders with other names.
      return at < 0 ? {} : JSON.parse(readFileSync(fileURLToPath(`${url.slice(0, at)}${folder}package.json`), 'utf8'))
    } catch {
      // A package need not export both.
    }
  }
  return undefined
}
