// Passes every result and error through the native half, which masks the secrets.

/**
 * Rust reads no lone surrogate, so each becomes U+FFFD, as it does on its way to a disk or a shell.
 * @param {unknown} value
 */
export function toJson(value) {
  return JSON.stringify(value ?? null, (_key, item) => (typeof item === 'string' ? item.toWellFormed() : item))
}

/**
 * @param {any} ctx the host's context
 * @param {import('./enforce.js').FilePolicy} policy
 * @param {(exec: any) => string | undefined} sessionOf
 */
export function installRedaction(ctx, policy, sessionOf) {
  /** @template T @param {T} value @returns {T} the same value, if it holds no secret */
  const masked = value => {
    const json = policy.redact(toJson(value))
    return json === null ? value : JSON.parse(json)
  }
  /** @param {any} error @returns {never} */
  const throwMasked = error => {
    const message = String(error?.message ?? error)
    const safe = masked(message)
    throw safe === message ? error : new Error(safe)
  }

  // Only here can both a value and an error's message be replaced. A code-mode program gets those.
  /** @param {any} exec @param {() => Promise<object>} next */
  const maskResult = (exec, next) => (policy.redacts(sessionOf(exec)) ? next().then(masked, throwMasked) : next())

  // The tool and the neighbours can still add text after that.
  /** @param {any} exec @param {any} result @param {() => Promise<any>} next */
  const maskAdditions = async (exec, result, next) => {
    if (!policy.redacts(sessionOf(exec))) return next()
    const decision = await next().then(masked, throwMasked)
    const replacesContent = decision.kind !== 'accept' || 'value' in decision || decision.content !== undefined
    if (replacesContent) return decision
    const content = masked(result.content)
    return content === result.content ? decision : { ...decision, content }
  }

  ctx.on('tools/execute', maskResult, { prepend: true })
  ctx.on('tools/post-execute', maskAdditions, { prepend: true })
}
