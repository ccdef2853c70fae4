// The lines to and from the runner.
import { writeSync } from 'node:fs'
import { createInterface } from 'node:readline'

/** A pipe keeps a write of up to 512 bytes whole, whoever else is printing. Linux keeps 4096. */
const PIECE = process.platform === 'linux' ? 4000 : 450

/** @returns {AsyncGenerator<any>} */
export async function* requests() {
  for await (const line of createInterface({ input: process.stdin })) yield JSON.parse(line)
}

/**
 * @param {string} tag
 * @param {object} message
 */
export function reply(tag, message) {
  const json = JSON.stringify(message, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value))
  const ascii = json.replace(/[^ -~]/g, unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
  for (let start = 0; start < ascii.length; start += PIECE) {
    write(`\n${tag}${start + PIECE < ascii.length ? '+' : '.'}${ascii.slice(start, start + PIECE)}\n`)
  }
}

/** @param {string} piece */
function write(piece) {
  for (;;) {
    try {
      return writeSync(1, piece)
    } catch (error) {
      // The pipe is full for a moment; the runner never stops reading it.
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EAGAIN') throw error
    }
  }
}
