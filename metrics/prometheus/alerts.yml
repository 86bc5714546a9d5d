# Alerts for a deployment monitor. Only evidence of harm, or a monitor that has gone blind, pages.
groups:
  - name: shiftcert
    rules:
      - alert: ShiftcertHarm
        expr: shiftcert_harm_alarm == 1
        labels: {severity: page}
        annotations:
          summary: Audited labels show that the model's risk is over its limit.

      - alert: ShiftcertMonitorDown
        expr: |
          (up == 0 and on (job, instance) max_over_time(shiftcert_windows_total[1d]))
          or absent(shiftcert_windows_total)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The monitor cannot be scraped, so harm would go unseen.

      # Three time windows, or 26 hours for windows by rows or by name. Edit that to suit yours.
      - alert: ShiftcertMonitorStale
        expr: |
          time() - shiftcert_last_window_timestamp_seconds
          > (3 * shiftcert_window_period_seconds
             or 0 * shiftcert_last_window_timestamp_seconds + 26 * 3600)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No window has closed for too long, so the bounds shown are old.

      - alert: ShiftcertMonitorUnhealthy
        expr: shiftcert_serve_healthy == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The monitor cannot save its state or read a followed file. See its log.

      - alert: ShiftcertTransferredRefuted
        expr: shiftcert_transferred_refuted == 1
        labels: {severity: ticket}
        annotations:
          summary: Labels refuted the label-free bound. Start a monitor with a fresh reference.

      - alert: ShiftcertRiskNotShownWithinLimit
        expr: |
          max without (basis, status) (shiftcert_window_status{status="ok", segment=""}) == 0
          and on (job, instance) shiftcert_windows_total > 0
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: No bound has been within the limit for hours. More audit labels may settle it.

      - alert: ShiftcertAuditLabelsMissing
        expr: |
          shiftcert_audit_rows{label="missing", segment=""}
          > ignoring (label) 0.05 * shiftcert_audit_rows{label="received", segment=""}
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Drawn rows go unlabelled, which widens the bound and mutes the harm alarm.

      - alert: ShiftcertRowsLost
        expr: |
          increase(shiftcert_refused_rows_total[30m]) > 0
          or increase(shiftcert_unreadable_lines_total[30m]) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Rows are late, repeated or unreadable, and count as the worst loss.
