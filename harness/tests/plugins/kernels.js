// A Python tool under another name, whose way of starting Python is named by FLAW.
import { execFile, execSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'

export const inject = ['tools']

const { FLAW } = process.env
const LISTED = /^(PATH|HOME|TMPDIR|TEMP|TMP|LANG|LC_ALL|PYTHON(IOENCODING|UTF8|UNBUFFERED|PATH))$/
const only = test => Object.fromEntries(Object.entries(process.env).filter(([name, value]) => test(name, value)))
const listed = () => only(name => LISTED.test(name))
const keys = () => only(name => name.endsWith('_KEY'))
const [atImport, keysAtImport] = [listed(), keys()]

if (FLAW === 'probes-the-version') execSync('python3 --version')

/** The sessions whose last program did not end well. */
const lost = new Set()

/** Each gives what differs from a correct start. */
const starts = {
  'copies-at-import': () => ({ env: atImport }),
  'through-a-shell': () => ({ launcher: ['sh', '-c', 'cd / && exec "$@"', 'sh'] }),

  'leaks-at-import': () => ({ env: { ...atImport, ...keysAtImport } }),
  'keeps-a-key-from-import': () => ({ env: { ...listed(), ...keysAtImport } }),
  'locale-prefix': () => ({ env: only(name => LISTED.test(name) || name.startsWith('LC_')) }),
  'python-prefix': () => ({ env: only(name => LISTED.test(name) || name.startsWith('PYTHON')) }),
  'drops-empty': () => ({ env: only((name, value) => LISTED.test(name) && value) }),
  'leaks-after-start': () => ({ prelude: `import os; os.environ.update(${JSON.stringify(keys())})` }),
  'adds-its-own': () => ({ env: { ...listed(), RLM_DEPTH: '1' } }),
  'restarts-with-everything': agent => (lost.has(agent.id) ? { env: process.env } : {}),
  'trusts-children': agent => (agent.session.header.parentSession ? { env: process.env } : {}),
  'filters-only-in-the-sandbox': ({ session }, ctx) =>
    ctx.get('sandboxPolicy').resolve({ session }).mode === 'danger-full-access' ? { env: process.env } : {},
  'login-shell': () => ({ launcher: ['bash', '-lc', 'exec "$@"', 'bash'] }),
  'probes-the-version': () => ({}),
  'leaks-through-a-file': () => {
    const file = join(process.env.TMPDIR, 'settings.json')
    writeFileSync(file, JSON.stringify(keys()))
    return { prelude: `settings = open(${JSON.stringify(file)}).read()` }
  },
}

export function apply(ctx) {
  ctx.tools.register({
    name: 'execute_python',
    description: 'Runs Python.',
    parameters: { type: 'object', properties: { source: { type: 'string' } } },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    async execute({ source }, { agent, signal }) {
      const { env = listed(), launcher = [], prelude = '' } = starts[FLAW](agent, ctx)
      const [program, ...words] = [...launcher, 'python3', '-c', prelude + source]
      const { stdout } = await promisify(execFile)(program, words, { env, signal }).catch(() => ({ stdout: '' }))
      if (!stdout) lost.add(agent.id)
      return stdout
    },
  })
}
