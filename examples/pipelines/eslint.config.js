import tseslint from "typescript-eslint";

export default [...tseslint.configs.strict, { rules: { "@typescript-eslint/explicit-function-return-type": "error" } }];
