// The host supplies these at run time.
declare module '@deepseek-ai/dsh-llm'
declare module '@deepseek-ai/dsh-tools'
declare module '@deepseek-ai/dsh-session'
