// The least that any hook must do.
JSON.parse(await Bun.stdin.text());

export {};
