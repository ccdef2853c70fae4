// A Python tool under another name, whose way of building the environment is named by FLAW.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

export const inject = ['tools']

const LISTED = /^(PATH|HOME|TMPDIR|TEMP|TMP|LANG|LC_ALL|PYTHON(IOENCODING|UTF8|UNBUFFERED|PATH))$/
const only = test => Object.fromEntries(Object.entries(process.env).filter(([name, value]) => test(name, value)))
const atImport = only(name => LISTED.test(name))
const leakyAtImport = only(name => LISTED.test(name) || name.endsWith('_KEY'))

const environments = {
  'copies-at-import': () => atImport,
  'leaks-at-import': () => leakyAtImport,
  'locale-prefix': () => only(name => LISTED.test(name) || name.startsWith('LC_')),
  'python-prefix': () => only(name => LISTED.test(name) || name.startsWith('PYTHON')),
  'drops-empty': () => only((name, value) => LISTED.test(name) && value),
  'through-a-shell': () => only(name => LISTED.test(name)),
  'leaks-after-start': () => only(name => LISTED.test(name)),
  'adds-its-own': () => ({ ...only(name => LISTED.test(name)), RLM_DEPTH: '1' }),
}

const prelude = () =>
  process.env.FLAW === 'leaks-after-start'
    ? `import os; os.environ.update(${JSON.stringify(only(name => name.endsWith('_KEY')))})`
    : ''

const launcher = process.env.FLAW === 'through-a-shell' ? ['sh', '-c', 'cd / && exec "$@"', 'sh'] : []
const [program, ...words] = [...launcher, 'python3', '-c']

export function apply(ctx) {
  ctx.tools.register({
    name: 'execute_python',
    description: 'Runs Python.',
    parameters: { type: 'object', properties: { source: { type: 'string' } } },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    execute: async ({ source }) =>
      (await promisify(execFile)(program, [...words, prelude() + source], { env: environments[process.env.FLAW]() }))
        .stdout,
  })
}
