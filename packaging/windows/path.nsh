; Takes $INSTDIR off the user's PATH, and then adds ENDING, which is empty or ends in a semicolon.
; NSIS's own strings hold 1,024 characters and would cut a longer PATH short, so this works in a buffer.
!include LogicLib.nsh
!include WinMessages.nsh

!macro EDIT_PATH ENDING
  System::Call 'advapi32::RegCreateKeyW(p 0x80000001, w "Environment", *p .r1)'
  System::Alloc 140000
  Pop $2
  ; With a semicolon at each end, every folder lies between two.
  System::Call 'kernel32::lstrcpyW(p r2, w ";")'
  IntPtrOp $3 $2 + 2
  System::Call 'advapi32::RegQueryValueExW(p r1, w "Path", p 0, p 0, p r3, *i 131072) i .r4'
  ; 2 says that the user has no PATH yet. One that cannot be read is left alone.
  ${If} $4 = 0
  ${OrIf} $4 = 2
    System::Call 'kernel32::lstrlenW(p r3) i .r4'
    ${If} $4 > 0
      System::Call 'kernel32::lstrcatW(p r2, w ";")'
    ${EndIf}
    StrCpy $5 ";$INSTDIR;"
    System::Call 'shlwapi::StrStrIW(p r2, w r5) p .r4'
    ${If} $4 P<> 0
      StrLen $5 ";$INSTDIR"
      IntOp $5 $5 * 2
      IntPtrOp $5 $4 + $5
      System::Call 'ntdll::RtlMoveMemory(p r4, p r5, p 65536)'
    ${EndIf}
    StrCpy $5 "${ENDING}"
    System::Call 'kernel32::lstrcatW(p r2, w r5)'
    ; The last semicolon becomes the end of the text.
    System::Call 'kernel32::lstrlenW(p r3) i .r4'
    ${If} $4 > 0
      IntOp $4 $4 * 2
      IntPtrOp $5 $2 + $4
      System::Call '*$5(&i2 0)'
      System::Call 'advapi32::RegSetValueExW(p r1, w "Path", i 0, i 2, p r3, i r4)'
    ${Else}
      DeleteRegValue HKCU Environment Path
    ${EndIf}
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
  ${EndIf}
  System::Free $2
  System::Call 'advapi32::RegCloseKey(p r1)'
!macroend
