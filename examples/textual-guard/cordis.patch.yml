- insert:
    - id: textual-guard
      name: textual-guard
