name: tool-repair
version: "1"
description: Checks each tool call against its schema, and repairs it or says what to send.
