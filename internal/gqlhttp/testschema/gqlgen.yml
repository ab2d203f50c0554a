schema: [schema.graphqls]
exec: {filename: generated.go, package: testschema}
model: {filename: models_gen.go, package: testschema}
skip_mod_tidy: true
skip_validation: true
omit_complexity: true
omit_gqlgen_version_in_file_notice: true
omit_root_models: true
models:
  Int: {model: github.com/99designs/gqlgen/graphql.Int32}
  Amount: {model: github.com/99designs/gqlgen/graphql.Int64}
