schema:
  - graph/schema/*.graphqls

# Everything generated is in graph/generated. The resolvers are written by hand,
# and the compiler says which are missing.
exec:
  package: generated
  filename: graph/generated/exec.go
model:
  package: generated
  filename: graph/generated/models.go

omit_complexity: true
omit_gqlgen_version_in_file_notice: true
omit_root_models: true
skip_mod_tidy: true
skip_validation: true
struct_fields_always_pointers: false

models:
  ID:
    model:
      - github.com/99designs/gqlgen/graphql.ID
      - github.com/99designs/gqlgen/graphql.UUID
  Time: {model: github.com/voucherd/voucherd/graph/scalar.Time}
  Amount: {model: github.com/voucherd/voucherd/graph/scalar.Amount}

  Money: {model: github.com/voucherd/voucherd/service.Money}
  MoneyInput: {model: github.com/voucherd/voucherd/service.Money}
  PageInfo: {model: github.com/voucherd/voucherd/service.PageInfo}
  UserError: {model: github.com/voucherd/voucherd/service.Error}
  UserErrorCode: {model: github.com/voucherd/voucherd/service.ErrorCode}

  Voucher: {model: github.com/voucherd/voucherd/service.Voucher}
  VoucherStatus: {model: github.com/voucherd/voucherd/service.VoucherStatus}
  CreateVoucherInput: {model: github.com/voucherd/voucherd/service.NewVoucher}
  UpdateVoucherInput:
    fields:
      title: {omittable: true}
      description: {omittable: true}
      price: {omittable: true}
      faceValue: {omittable: true}
      perUserLimit: {omittable: true}
      startsAt: {omittable: true}
      endsAt: {omittable: true}
      paused: {omittable: true}
      paymentWindowSeconds: {omittable: true}
      redeemableUntil: {omittable: true}

  PurchaseVoucherPayload: {model: github.com/voucherd/voucherd/service.Purchase}
  PurchaseOutcome: {model: github.com/voucherd/voucherd/service.Outcome}
  Order: {model: github.com/voucherd/voucherd/service.Order}
  OrderStatus: {model: github.com/voucherd/voucherd/ent/order.Status}
  Payment: {model: github.com/voucherd/voucherd/service.Payment}
  PaymentStatus: {model: github.com/voucherd/voucherd/ent/payment.Status}
  CodeCheck: {model: github.com/voucherd/voucherd/service.CodeCheck}
  OrderEvent: {model: github.com/voucherd/voucherd/service.Event}
  OrderEventKind: {model: github.com/voucherd/voucherd/ent/event.Kind}
