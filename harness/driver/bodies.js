// In a long run of direct calls, opening files is most of the work. Every hook of the plugin sees
// every call, but the host's own body runs only where it can show something new.

export class Bodies {
  /** What each call gave, since the last step that could have changed it. @type {Map<string, Promise<unknown>>} */
  #answers = new Map()

  forget() {
    this.#answers.clear()
  }

  /** What the body gave for the very same call, if it has run. @param {any} exec */
  recall(exec) {
    return this.#answers.get(keyOf(exec))
  }

  /** @param {any} exec @param {Promise<unknown>} answer */
  async remember(exec, answer) {
    const { signal } = exec
    try {
      return await answer
    } finally {
      // A body that was stopped says nothing about the next.
      if (!signal.aborted) this.#answers.set(keyOf(exec), answer)
    }
  }
}

/** @param {any} exec */
const keyOf = ({ name, agent, arguments: args }) => JSON.stringify([name, agent?.id, args])
