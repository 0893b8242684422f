export type MarkerFamily = "glm" | "deepseek" | "kimi" | "qwen" | "minimax";
