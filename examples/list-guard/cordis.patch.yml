- insert:
    - id: list-guard
      name: list-guard
